load("//tools/build:rules.bzl", "c_library")

c_library(
    name = "replay",
    srcs = [
        "calls.c",
        "calls.h",
        "contexts.c",
        "counters.c",
        "counters.h",
        "open_requests.c",
        "replay.c",
        "requests.c",
        "settings.c",
        "stack.c",
        "stack.h",
        "traffic.c",
        "traffic.h",
        "vocabulary.c",
    ],
    hdrs = [
        "contexts.h",
        "replay.h",
        "requests.h",
        "settings.h",
        "vocabulary.h",
    ],
    visibility = ["//tools/build:analyzer_users"],
    deps = ["//analyzer/match"],
)
