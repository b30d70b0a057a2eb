load("//tools/build:rules.bzl", "google_test", "test_library")

test_library(
    name = "script",
    srcs = [
        "analysis.cc",
        "script.cc",
    ],
    hdrs = [
        "analysis.h",
        "script.h",
    ],
    deps = ["//analyzer"],
)

test_library(
    name = "reference",
    srcs = ["reference.cc"],
    hdrs = ["reference.h"],
    deps = [":script"],
)

google_test(
    name = "metrics_test",
    size = "small",
    deps = [":script"],
)

google_test(
    name = "property_test",
    size = "small",
    deps = [
        ":reference",
        ":script",
        "//analyzer/exchange",
    ],
)
