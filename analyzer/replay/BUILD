load("//tools/build:rules.bzl", "c_library")

c_library(
    name = "replay",
    srcs = glob(["*.c"]) + [
        "operations.h",
        "track.h",
    ],
    hdrs = [
        "contexts.h",
        "replay.h",
        "settings.h",
        "vocabulary.h",
    ],
    visibility = ["//tools/build:analyzer_users"],
    deps = [
        "//analyzer/result",
        "//analyzer/table",
    ],
)
