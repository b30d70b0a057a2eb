load("//tools/build:rules.bzl", "google_test", "test_library")

# The tests build these programs themselves, against the installation, with the commands that users are told.
test_library(
    name = "builder",
    hdrs = ["builder.h"],
    data = glob(["programs/*"]) + [
        "//docs/examples:dot",
        "//tests/end_to_end/programs:conformance.c",
    ],
    deps = [
        "//tests/end_to_end:conformance_records",
        "//tests/end_to_end:harness",
    ],
)

[google_test(
    name = name,
    deps = [":builder"],
) for name in [
    "languages_test",
    "linking_test",
]]
