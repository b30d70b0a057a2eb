load("//tools/build:rules.bzl", "recorded_program")

exports_files(["heat.c"])

filegroup(
    name = "dot",
    srcs = glob(["dot.*"]),
    visibility = ["//tests:__subpackages__"],
)

recorded_program(
    name = "heat",
    deps = ["@openmpi"],
)
