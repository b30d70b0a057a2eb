load("//tools/build:rules.bzl", "c_library")

c_library(
    name = "passes",
    srcs = [
        "census.c",
        "labels.c",
        "marks.c",
        "profile.c",
        "steps.c",
        "sync.c",
    ],
    hdrs = [
        "census.h",
        "labels.h",
        "marks.h",
        "profile.h",
        "steps.h",
        "sync.h",
    ],
    visibility = ["//tools/build:analyzer_users"],
    deps = ["//analyzer/replay"],
)
