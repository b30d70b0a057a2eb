load("//tools/build:rules.bzl", "c_library")

c_library(
    name = "compare",
    srcs = glob(["*.c"]),
    hdrs = glob(["*.h"]),
    visibility = ["//tools/build:analyzer_users"],
    deps = [
        "//analyzer/output",
        "//analyzer/result",
        "//formats/model",
        "//formats/symbols",
        "@jansson",
    ],
)
