load("//tools/build:rules.bzl", "c_library")

c_library(
    name = "selection",
    srcs = [
        "folded_time.c",
        "folded_time.h",
        "selection.c",
    ],
    hdrs = ["selection.h"],
    visibility = ["//tools/build:analyzer_users"],
    deps = ["//analyzer/passes"],
)

c_library(
    name = "analyzer",
    srcs = [
        "analyze.c",
        "merge.c",
        "merge.h",
    ],
    hdrs = ["analyze.h"],
    visibility = ["//tools/build:analyzer_users"],
    deps = [
        ":selection",
        "//analyzer/advice",
        "//analyzer/clocks",
        "//analyzer/pictures",
    ],
)
