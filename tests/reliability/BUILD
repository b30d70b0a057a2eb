load("//tools/build:rules.bzl", "google_test")

[google_test(
    name = name,
    deps = ["//tests/end_to_end:harness"],
) for name in [
    "carried_test",
    "check_test",
    "mutation_test",
]]
