load("//tools/build:rules.bzl", "google_test", "test_library")

test_library(
    name = "viewers",
    hdrs = ["viewers.h"],
    data = glob(["*.cjs"]) + ["//tools/bench:halo_trace"],
    deps = ["//tests/end_to_end:harness"],
)

[google_test(
    name = name,
    deps = [":viewers"],
) for name in [
    "export_test",
    "page_test",
    "terminal_test",
]]
