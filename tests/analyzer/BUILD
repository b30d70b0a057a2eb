load("//tools/build:rules.bzl", "google_test", "test_binary", "test_library")

package(default_visibility = ["//tests:__subpackages__"])

test_library(
    name = "script",
    srcs = [
        "analysis.cc",
        "script.cc",
    ],
    hdrs = [
        "analysis.h",
        "predicted.h",
        "sampled_program.h",
        "script.h",
        "thread_script.h",
    ],
    deps = [
        "//analyzer",
        "//analyzer/compare",
        "//analyzer/scaling",
    ],
)

test_library(
    name = "reference",
    srcs = ["reference.cc"],
    hdrs = ["reference.h"],
    deps = [":script"],
)

test_library(
    name = "random_program",
    hdrs = ["random_program.h"],
)

test_library(
    name = "simulation",
    srcs = ["simulation.cc"],
    hdrs = ["simulation.h"],
    deps = [":script"],
)

test_binary(
    name = "random_trace",
    srcs = ["random_trace.cc"],
    deps = [
        ":random_program",
        ":simulation",
        "//formats/trace",
    ],
)

[google_test(
    name = name,
    size = "small",
    deps = [
        ":script",
        "@gmock",
    ],
) for name in [
    "advice_test",
    "code_test",
    "compare_test",
    "folded_messages_test",
    "hangs_test",
    "helpers_test",
    "io_test",
    "metrics_test",
    "mpi_waits_test",
    "prediction_test",
    "rows_test",
    "samples_test",
    "scaling_test",
    "steps_test",
    "threads_test",
    "views_test",
    "waits_test",
]]

google_test(
    name = "placement_test",
    size = "small",
    deps = [
        ":script",
        "//formats/otf2:common",
        "@gmock",
    ],
)

google_test(
    name = "stored_test",
    size = "small",
    deps = [
        ":script",
        "//analyzer/excerpt",
        "//formats/journal:writer",
        "//formats/trace",
        "//tests/formats:support",
        "@gmock",
        "@otf2",
    ],
)

google_test(
    name = "property_test",
    size = "small",
    deps = [
        ":random_program",
        ":reference",
        ":script",
    ],
)

google_test(
    name = "streams_test",
    size = "small",
    deps = ["//analyzer/table"],
)

[google_test(
    name = name,
    deps = [
        ":random_program",
        ":simulation",
    ],
) for name in [
    "prediction_property_test",
    "waits_property_test",
]]

[google_test(
    name = name,
    deps = [
        ":random_program",
        ":script",
        "//analyzer/excerpt",
        "@gmock",
    ],
) for name in [
    "excerpt_test",
    "pictures_test",
]]

google_test(
    name = "threads_property_test",
    size = "small",
    deps = [
        ":script",
        "//analyzer/excerpt",
    ],
)
