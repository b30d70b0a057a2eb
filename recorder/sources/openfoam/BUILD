load("//tools/build:rules.bzl", "c_library")

package(default_visibility = ["//tools/build:recorder_users"])

c_library(
    name = "openfoam",
    srcs = glob(["*.c"]),
    copts = ["-fexceptions"],  # OpenFOAM may throw through its stand-ins
    deps = [
        "//formats/base",
        "//recorder/core:host",
        "//recorder/include",
        "//recorder/loading",
        "//recorder/loading:interposer",
    ],
    alwayslink = True,
)
