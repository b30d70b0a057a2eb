load("//tools/build:rules.bzl", "c_library")

c_library(
    name = "stacks",
    srcs = glob(["*.c"]),
    hdrs = glob(["*.h"]),
    visibility = ["//tools/build:recorder_users"],
    deps = [
        "//formats/base",
        "//recorder/core:host",
        "//recorder/loading:objects",
        "@dw//:headers",
    ],
)
