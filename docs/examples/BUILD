load("//tools/build:rules.bzl", "recorded_program")

exports_files(["heat.c"])

recorded_program(
    name = "heat",
    deps = ["@openmpi"],
)
