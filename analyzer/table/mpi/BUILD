load("//tools/build:mpis.bzl", "MPIS")
load("//tools/build:rules.bzl", "c_shared_library")

[c_shared_library(
    name = "libspur-workers-{}.so".format(mpi),
    srcs = ["transport.c"],
    visibility = ["//tools/build:analyzer_users"],
    exports = "exports.map",
    deps = [
        "//analyzer/table:transport",
        "@" + mpi,
    ],
) for mpi in MPIS]
