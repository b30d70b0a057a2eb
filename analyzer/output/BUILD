load("//tools/build:rules.bzl", "c_library")

c_library(
    name = "text",
    srcs = [
        "look.c",
        "text.c",
    ],
    hdrs = [
        "look.h",
        "text.h",
    ],
    linkopts = ["-lm"],
    visibility = ["//tools/build:analyzer_users"],
    deps = ["//formats/base:offline"],
)

c_library(
    name = "output",
    srcs = glob(
        [
            "*.c",
            "*.h",
        ],
        exclude = [
            "diff.h",
            "grid.h",
            "json.h",
            "look.c",
            "look.h",
            "overview.h",
            "render.h",
            "samples.h",
            "text.c",
            "text.h",
            "waits_text.h",
        ],
    ),
    hdrs = [
        "diff.h",
        "grid.h",
        "json.h",
        "overview.h",
        "render.h",
        "samples.h",
        "waits_text.h",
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
