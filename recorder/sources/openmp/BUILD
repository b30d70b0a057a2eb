load("//tools/build:rules.bzl", "c_library")

package(default_visibility = ["//tools/build:recorder_users"])

c_library(
    name = "openmp",
    srcs = glob(["*.c"]),
    hdrs = glob(["*.h"]),
    linkstatic = True,  # it needs hidden names of the library that it is in
    deps = [
        "//formats/base",
        "//recorder/heap",
        "//recorder/loading:interposer",
        "//recorder/sources/threads",
    ],
    alwayslink = True,
)
