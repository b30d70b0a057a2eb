load("//tools/build:rules.bzl", "google_test")

exports_files(
    ["validate.py"],
    visibility = ["//tests:__subpackages__"],
)

[google_test(
    name = name,
    data = [
        "exported_symbols.txt",
        "validate.py",
        "//docs/examples:dot",
        "//docs/examples:slowest.c",
        "//tools/bench:halo_trace",
    ],
    deps = ["//tests/end_to_end:harness"],
) for name in [
    "building_test",
    "schemas_test",
    "shell_test",
]]

google_test(
    name = "manual_test",
    size = "large",
    data = [
        "//:.ci/run",
        "//:pages",
        "//docs/examples:checkpoint.c",
        "//docs/examples:dot",
        "//docs/examples:hybrid.c",
        "//docs/examples:in.slab",
        "//docs/examples:particles.c",
        "//docs/examples:triangle.c",
        "//tools:compare_foam_profile.py",
        "//tools:scripts",
        "//tools/bench:halo_trace",
        "//tools/bench:run",
        "//tools/bench:sealing_calls",
    ],
    deps = ["//tests/end_to_end:harness"],
)
