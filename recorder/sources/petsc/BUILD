load("//tools/build:rules.bzl", "c_library")

package(default_visibility = ["//tools/build:recorder_users"])

c_library(
    name = "petsc",
    srcs = glob(["*.c"]),
    hdrs = glob(["*.h"]),
    copts = ["-fexceptions"],  # an error handler may throw through a stand-in
    deps = [
        "//formats/base",
        "//formats/journal:variables",
        "//recorder/core:host",
        "//recorder/include",
        "//recorder/loading",
        "//recorder/loading:interposer",
    ],
    alwayslink = True,
)
