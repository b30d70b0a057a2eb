load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_test")
load("//tools/build:rules.bzl", "test_library")

FUZZERS = [
    "archive",
    "filter",
    "journal",
    "manifest",
    "summary",
]

test_library(
    name = "stage",
    srcs = ["stage.cc"],
    hdrs = ["stage.h"],
    deps = ["//tools/cli:commands"],
)

[test_library(
    name = name + "_target",
    srcs = [name + "_fuzzer.cc"],
    deps = [":stage"],
    alwayslink = True,
) for name in FUZZERS]

# These and the test need --config=fuzz.
[cc_binary(
    name = name + "_fuzzer",
    testonly = True,
    linkopts = ["-fsanitize=fuzzer"],
    tags = ["manual"],
    deps = [name + "_target"],
) for name in FUZZERS]

test_library(
    name = "runs",
    srcs = ["fuzz_test.cc"],
    alwayslink = True,
)

cc_test(
    name = "fuzz_test",
    data = [name + "_fuzzer" for name in FUZZERS] + [
        "seeds.py",
        "//tests/end_to_end:journal_log.py",
        "//tests/end_to_end:released/version-1.tar.gz",
        "//tests/end_to_end:released/version-2.tar.gz",
        "//tools/cli:spur",
    ],
    tags = ["manual"],
    deps = [":runs"],
)
