load("//tools/build:rules.bzl", "c_library")

c_library(
    name = "causes",
    srcs = glob(
        [
            "*.c",
            "*.h",
        ],
        exclude = [
            "explain.h",
            "history.h",
        ],
    ),
    hdrs = [
        "explain.h",
        "history.h",
    ],
    visibility = ["//tools/build:analyzer_users"],
    deps = ["//analyzer/passes"],
)
