load("@rules_cc//cc:defs.bzl", "cc_binary")
load("//tools/build:mpis.bzl", "ALL_MPIS")
load("//tools/build:rules.bzl", "recorded_program")

package(
    default_testonly = True,
    default_visibility = ["//tests:__subpackages__"],
)

exports_files(["conformance.c"])

recorded_program(name = "busy")

recorded_program(
    name = "busy.functions",
    srcs = ["busy.c"],
    copts = ["-finstrument-functions"],
)

recorded_program(
    name = "demanding",
    linkopts = ["-ldl"],
)

recorded_program(name = "fields")

recorded_program(name = "growing")

recorded_program(name = "rounds")

# These keep their functions as they are written.
[recorded_program(
    name = name,
    copts = [
        "-O1",
        "-g",
        "-fomit-frame-pointer",
    ],
) for name in [
    "awkward",
    "phases",
    "shares",
]]

recorded_program(
    name = "serial",
    copts = ["-fopenmp"],
    linkopts = ["-fopenmp"],
)

[recorded_program(
    name = "placed" + suffix,
    srcs = ["placed.c"],
    copts = ["-fopenmp"],
    linkopts = ["-fopenmp"],
    deps = [mpi],
) for suffix, mpi in [
    ("", "@openmpi"),
    (".mpich", "@mpich"),
]]

recorded_program(
    name = "random_work",
    copts = ["-fopenmp"],
    linkopts = ["-fopenmp"],
    deps = ["@openmpi"],
)

MPI_PROGRAMS = [
    "conformance",
    "dies",
    "extras",
    "known",
    "late_partner",
    "liberties",
    "long_run",
    "pausing",
    "planted",
    "random_traffic",
]

# NAME is built for Open MPI, and NAME.mpich for MPICH.
SUFFIXES = {
    "mpich": ".mpich",
    "openmpi": "",
}

[recorded_program(
    name = name + SUFFIXES[mpi],
    srcs = [name + ".c"],
    deps = ["@" + mpi],
) for name in MPI_PROGRAMS for mpi in ALL_MPIS]

cc_binary(
    name = "throwing",
    srcs = ["throwing.cc"],
    deps = ["@openmpi"],
)

cc_binary(
    name = "hostile",
    srcs = ["hostile.cc"],
    additional_linker_inputs = ["//recorder/core:libspur.so.0"],
    linkopts = [
        "$(location //recorder/core:libspur.so.0)",
        "-pthread",
    ],
    deps = [
        "//recorder/include",
        "@openmpi",
    ],
)

filegroup(
    name = "programs",
    srcs = [
        "demanding.c",
        ":awkward",
        ":busy",
        ":busy.functions",
        ":demanding",
        ":fields",
        ":growing",
        ":hostile",
        ":phases",
        ":placed",
        ":placed.mpich",
        ":random_work",
        ":rounds",
        ":serial",
        ":shares",
        ":throwing",
    ] + [name + SUFFIXES[mpi] for name in MPI_PROGRAMS for mpi in ALL_MPIS],
)
