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
    name = "render",
    srcs = glob(
        [
            "*.c",
            "*.h",
        ],
        exclude = [
            "diff.h",
            "render.h",
            "samples.h",
            "text.c",
            "text.h",
        ],
    ),
    hdrs = [
        "diff.h",
        "render.h",
        "samples.h",
    ],
    visibility = ["//tools/build:analyzer_users"],
    deps = [
        ":text",
        "//analyzer/compare",
        "//analyzer/result",
        "//formats/model",
        "//formats/otf2:reader",
    ],
)
