load("//tools/build:rules.bzl", "c_library")

c_library(
    name = "analyzer",
    srcs = glob(["*.c"]) + ["merge.h"],
    hdrs = [
        "analyze.h",
        "selection.h",
    ],
    visibility = ["//tools/build:analyzer_users"],
    deps = [
        "//analyzer/clocks",
        "//analyzer/pictures",
    ],
)
