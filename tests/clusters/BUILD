load("//tools/build:rules.bzl", "c_binary", "google_test", "recorded_program")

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

recorded_program(name = "lingering")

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
