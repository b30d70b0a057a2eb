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
        "tally.c",
        "whereabouts.c",
        "whereabouts.h",
    ],
    hdrs = [
        "census.h",
        "labels.h",
        "marks.h",
        "profile.h",
        "steps.h",
        "sync.h",
        "tally.h",
    ],
    visibility = ["//tools/build:analyzer_users"],
    deps = ["//analyzer/replay"],
)
