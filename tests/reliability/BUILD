load("@rules_cc//cc:defs.bzl", "cc_test")
load("//tools/build:rules.bzl", "google_test", "test_library")

test_library(
    name = "every_command",
    hdrs = ["every_command.h"],
    data = ["//tools/bench:halo_trace"],
    deps = ["//tests/end_to_end:harness"],
)

[google_test(
    name = name,
    deps = [":every_command"],
) for name in [
    "carried_test",
    "check_test",
    "damage_test",
    "faults_test",
    "foreign_test",
    "interrupted_test",
    "mutation_test",
    "privacy_test",
]]

# Bazel's sandbox has only one user, so nothing in it can change to another.
google_test(
    name = "guest_test",
    tags = ["no-sandbox"],
    deps = [":every_command"],
)

test_library(
    name = "races",
    srcs = ["races_test.cc"],
    deps = [":every_command"],
    alwayslink = True,
)

# It needs --config=threads.
cc_test(
    name = "races_test",
    tags = ["manual"],
    deps = [":races"],
)
