load("//tools/build:rules.bzl", "c_library")

c_library(
    name = "render",
    srcs = glob(
        [
            "*.c",
            "*.h",
        ],
        exclude = [
            "render.h",
            "text.h",
        ],
    ),
    hdrs = [
        "render.h",
        "text.h",
    ],
    visibility = ["//tools/build:analyzer_users"],
    deps = [
        "//analyzer/result",
        "//formats/model",
        "//formats/otf2:reader",
    ],
)
