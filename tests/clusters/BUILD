load("//tools/build:rules.bzl", "c_binary", "google_test", "recorded_program", "test_library")

package(default_testonly = True)

[c_binary(
    name = "skewed" + suffix,
    srcs = ["skewed.c"],
    linkopts = ["-rdynamic"],
    deps = ["@" + mpi],
) for mpi, suffix in [
    ("openmpi", ""),
    ("mpich", ".mpich"),
]]

[c_binary(
    name = "ring" + suffix,
    srcs = ["ring.c"],
    deps = ["@" + mpi],
) for mpi, suffix in [
    ("openmpi", ""),
    ("mpich", ".mpich"),
]]

recorded_program(name = "lingering")

test_library(
    name = "launches",
    hdrs = ["launches.h"],
    data = [
        "enter_host",
        "null_arguments.c",
        "ring.c",
        "with_hosts",
        "with_slurm",
        ":ring",
        ":ring.mpich",
        "//docs/examples:dot",
    ],
    deps = ["//tests/end_to_end:harness"],
)

[google_test(
    name = name,
    deps = [":launches"],
) for name in [
    "launchers_test",
    "replacing_test",
    "site_test",
]]

# These skip unless tools/test is given --launchers. Slurm's daemons set their groups, which Bazel's sandbox does not
# allow, so the tests make namespaces of their own.
[google_test(
    name = name,
    size = "large",
    tags = [
        "launchers",
        "no-sandbox",
    ],
    deps = [":launches"],
) for name in [
    "conda_test",
    "slurm_site_test",
    "slurm_test",
]]

google_test(
    name = "hosts_test",
    data = [
        "enter_host",
        "with_hosts",
        ":skewed",
        ":skewed.mpich",
    ],
    deps = [
        "//formats/journal:reader",
        "//tests/end_to_end:harness",
    ],
)

google_test(
    name = "network_file_system_test",
    data = [":lingering"],
    deps = ["//tests/end_to_end:harness"],
)
