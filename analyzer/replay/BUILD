load("//tools/build:rules.bzl", "c_library")

c_library(
    name = "replay",
    srcs = [
        "calls.c",
        "calls.h",
        "contexts.c",
        "open_requests.c",
        "replay.c",
        "stack.c",
        "stack.h",
        "traffic.c",
        "traffic.h",
        "vocabulary.c",
    ],
    hdrs = [
        "contexts.h",
        "replay.h",
        "vocabulary.h",
    ],
    visibility = ["//tools/build:analyzer_users"],
    deps = ["//analyzer/match"],
)
