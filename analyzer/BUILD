load("//tools/build:rules.bzl", "c_library")

c_library(
    name = "analyzer",
    srcs = [
        "analysis.h",
        "analyze.c",
        "illustrate.c",
        "inspect.c",
        "merging.c",
        "phases.c",
        "sampling.c",
        "selection.c",
        "windows.c",
    ],
    hdrs = [
        "analyze.h",
        "illustrate.h",
        "inspect.h",
        "sampling.h",
        "selection.h",
        "windows.h",
    ],
    visibility = ["//tools/build:analyzer_users"],
    deps = ["//analyzer/pictures"],
)
