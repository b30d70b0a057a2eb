load("//tools/build:rules.bzl", "c_library")

c_library(
    name = "passes",
    srcs = [
        "census.c",
        "labels.c",
        "profile.c",
        "sync.c",
    ],
    hdrs = [
        "census.h",
        "labels.h",
        "profile.h",
        "sync.h",
    ],
    visibility = ["//tools/build:analyzer_users"],
    deps = ["//analyzer/replay"],
)
