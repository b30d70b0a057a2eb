load("//tools/build:rules.bzl", "c_library")

# What the sources for OpenMP, POSIX threads and files share.
c_library(
    name = "threads",
    srcs = glob(["*.c"]),
    hdrs = glob(["*.h"]),
    visibility = ["//tools/build:recorder_users"],
    deps = [
        "//formats/base",
        "//formats/journal:variables",
        "//recorder/core:host",
        "//recorder/heap",
        "//recorder/launcher",
        "//recorder/loading:objects",
    ],
    alwayslink = True,
)
