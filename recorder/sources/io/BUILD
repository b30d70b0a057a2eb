load("//tools/build:rules.bzl", "c_library")

package(default_visibility = ["//tools/build:recorder_users"])

c_library(
    name = "io",
    srcs = glob(["*.c"]),
    hdrs = glob(["*.h"]),
    copts = ["-fexceptions"],  # a thread's cancellation unwinds through its calls
    linkstatic = True,  # it needs hidden names of the library that it is in
    deps = [
        "//recorder/heap",
        "//recorder/loading",
        "//recorder/loading:interposer",
        "//recorder/sources/samples",
        "//recorder/sources/threads",
    ],
    alwayslink = True,
)
