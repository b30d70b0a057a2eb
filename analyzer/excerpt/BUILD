load("//tools/build:rules.bzl", "c_library")

c_library(
    name = "excerpt",
    srcs = glob(
        [
            "*.c",
            "*.h",
        ],
        exclude = ["excerpt.h"],
    ),
    hdrs = ["excerpt.h"],
    visibility = ["//tools/build:analyzer_users"],
    deps = ["//analyzer"],
)
