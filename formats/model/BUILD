load("//tools/build:rules.bzl", "c_library")

exports_files(
    ["version.h"],
    visibility = ["//tools/build:__pkg__"],
)

c_library(
    name = "records",
    srcs = [
        "cpu_set.c",
        "record.c",
    ],
    hdrs = [
        "counters.h",
        "cpu_set.h",
        "file_functions.h",
        "file_names.h",
        "record.h",
        "region.h",
        "tallies.h",
        "version.h",
    ],
    visibility = ["//tools/build:formats_users"],
)

c_library(
    name = "model",
    srcs = [
        "clock_map.c",
        "definitions.c",
        "gaps.c",
        "placement.c",
        "trace.c",
    ],
    hdrs = [
        "clock_map.h",
        "definitions.h",
        "gaps.h",
        "placement.h",
        "trace.h",
    ],
    linkopts = ["-lm"],
    visibility = ["//tools/build:offline_formats_users"],
    deps = [
        ":records",
        "//formats/base:offline",
    ],
)
