load("//tools/build:rules.bzl", "google_test", "test_library")

exports_files(
    [
        "journal_log.py",
        "released/version-1.tar.gz",
        "released/version-2.tar.gz",
    ],
    visibility = ["//tests:__subpackages__"],
)

test_library(
    name = "harness",
    srcs = ["harness.cc"],
    hdrs = [
        "harness.h",
        "sampling.h",
    ],
    data = [
        "journal_log.py",
        "released/version-1.tar.gz",
        "released/version-2.tar.gz",
        "//docs/examples:heat.c",
        "//tests/end_to_end/programs",
        "//tools/build:prefix_files",
    ],
    linkopts = ["-ldl"],
    visibility = ["//tests:__subpackages__"],
    deps = [
        "@gmock",
        "@json",
    ],
)

test_library(
    name = "conformance_records",
    srcs = ["conformance_records.cc"],
    hdrs = ["conformance_records.h"],
    visibility = ["//tests:__subpackages__"],
)

[google_test(
    name = name,
    deps = [
        ":conformance_records",
        ":harness",
        "//tests/formats:libotf2_judge",
    ],
) for name in [
    "coverage_test",
    "mpi_test",
]]

[google_test(
    name = name,
    deps = [":harness"],
) for name in [
    "command_line_test",
    "diff_test",
    "fields_test",
    "folded_analyses_test",
    "folding_test",
    "late_partner_test",
    "leaving_out_test",
    "live_test",
    "options_test",
    "placement_test",
    "real_programs_test",
    "recorder_test",
    "size_limit_test",
    "unused_options_test",
    "waits_test",
]]

google_test(
    name = "explain_test",
    data = [
        "//tools/bench:halo_trace",
        "//tools/bench:planted",
    ],
    deps = [":harness"],
)

google_test(
    name = "planted_test",
    data = ["//tools/bench:planted"],
    # Beside another test, the first finding is rightly that threads lack a core.
    tags = ["exclusive"],
    deps = [":harness"],
)

google_test(
    name = "io_test",
    data = [
        "//docs/examples:checkpoint.c",
        "//tests/installed:validate.py",
        "//tools/bench:halo_trace",
    ],
    deps = [":harness"],
)

google_test(
    name = "sampling_test",
    size = "large",
    data = ["//tools/bench:many_samples"],
    deps = [":harness"],
)
