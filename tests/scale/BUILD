load("//tools/build:rules.bzl", "google_test")

google_test(
    name = "workers_test",
    size = "large",
    data = [
        "//tools/bench:halo_trace",
        "//tools/bench:knot_trace",
    ],
    deps = [
        "//formats/trace",
        "//tests/analyzer:random_program",
        "//tests/analyzer:script",
        "//tests/analyzer:simulation",
        "//tests/end_to_end:harness",
    ],
)

google_test(
    name = "large_test",
    data = [
        "//tools/bench:halo_trace",
        "//tools/bench:knot_trace",
    ],
    deps = ["//tests/end_to_end:harness"],
)

google_test(
    name = "size_test",
    deps = ["//tests/end_to_end:harness"],
)

google_test(
    name = "paths_test",
    data = ["//tools/bench:tree_trace"],
    deps = ["//tests/end_to_end:harness"],
)

google_test(
    name = "sealing_test",
    size = "large",
    data = ["//tools/bench:sealing_calls"],
    deps = ["//tests/end_to_end:harness"],
)
