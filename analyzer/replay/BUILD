load("//tools/build:rules.bzl", "SCALAR_STORES", "c_library")

c_library(
    name = "replay",
    srcs = glob(["*.c"]) + [
        "folded_samples.h",
        "operation_parts.h",
        "operations.h",
        "track.h",
        "walker.h",
    ],
    hdrs = [
        "contexts.h",
        "observations.h",
        "prorating.h",
        "replay.h",
        "settings.h",
        "thread_events.h",
        "vocabulary.h",
    ],
    copts = SCALAR_STORES,
    visibility = ["//tools/build:analyzer_users"],
    deps = [
        "//analyzer/result",
        "//analyzer/table",
        "//formats/symbols",
    ],
)
