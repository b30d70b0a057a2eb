load("//tools/build:rules.bzl", "c_library")

c_library(
    name = "text",
    srcs = ["text.c"],
    hdrs = ["text.h"],
    linkopts = ["-lm"],
    visibility = ["//tools/build:analyzer_users"],
    deps = ["//formats/base:offline"],
)

c_library(
    name = "output",
    srcs = glob(
        ["*.c"],
        exclude = ["text.c"],
    ),
    hdrs = glob(
        ["*.h"],
        exclude = ["text.h"],
    ),
    visibility = ["//tools/build:analyzer_users"],
    deps = [
        ":text",
        "//analyzer/result",
        "//formats/model",
        "//formats/otf2:reader",
    ],
)
