load("//tools/build:rules.bzl", "google_test", "test_library")

# The tests build these programs themselves, with each compiler that the machine has.
test_library(
    name = "threads",
    hdrs = ["threads.h"],
    data = glob(["programs/*"]),
    deps = ["//tests/end_to_end:harness"],
)

[google_test(
    name = name,
    deps = [":threads"],
) for name in [
    "openmp_test",
    "pthreads_test",
]]
