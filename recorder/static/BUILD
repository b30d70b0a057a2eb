load("//tools/build:archive.bzl", "archive_library", "preprocessed")
load("//tools/build:mpis.bzl", "MPIS")
load("//tools/build:rules.bzl", "c_library")

package(default_visibility = ["//tools/build:recorder_users"])

c_library(
    name = "one_core",
    srcs = ["one_core.c"],
    deps = [
        "//recorder/core",
        "//recorder/core:host",
        "//recorder/include",
    ],
)

archive_library(
    name = "spur",
    deps = [":one_core"],
)

[preprocessed(
    name = "abi_" + mpi,
    src = "//recorder/sources/mpi:abi.c",
    library = "//recorder/sources/mpi:wrappers_" + mpi,
) for mpi in MPIS]

[genrule(
    name = "generated_" + mpi,
    srcs = [
        "list_symbols.py",
        ":abi_" + mpi,
    ],
    outs = [
        "symbols_{}.c".format(mpi),
        mpi + ".link-options",
    ],
    cmd = "python3 $(location list_symbols.py) $(location :abi_{}) $(OUTS)".format(mpi),
) for mpi in MPIS]

[c_library(
    name = "linked_" + mpi,
    srcs = [
        "linked_mpi.c",
        "symbols.h",
        "symbols_{}.c".format(mpi),
    ],
    deps = [
        "//recorder/include",
        "//recorder/sources/mpi:plugin",
        "//recorder/sources/mpi:wrappers_" + mpi,
    ],
) for mpi in MPIS]

[archive_library(
    name = "spur-mpi-" + mpi,
    deps = [":linked_" + mpi],
) for mpi in MPIS]
