load("//tools/build:rules.bzl", "c_library")

c_library(
    name = "result",
    srcs = glob(["*.c"]),
    hdrs = glob(["*.h"]),
    linkopts = ["-lm"],
    visibility = ["//tools/build:analyzer_users"],
    deps = [
        "//formats/base:offline",
        "//formats/model",
        "//formats/symbols",
    ],
)
