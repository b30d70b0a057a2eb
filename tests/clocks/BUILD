load("//tools/build:rules.bzl", "google_test", "test_library")

test_library(
    name = "cluster",
    srcs = ["cluster.cc"],
    hdrs = ["cluster.h"],
    deps = ["//tests/analyzer:script"],
)

google_test(
    name = "repair_test",
    deps = [
        ":cluster",
        "@gmock",
    ],
)

google_test(
    name = "commands_test",
    deps = [
        ":cluster",
        "//formats/trace",
        "//tests/end_to_end:harness",
    ],
)
