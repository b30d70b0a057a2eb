load("//tools/build:rules.bzl", "c_binary", "recorded_program")

package(
    default_testonly = True,
    default_visibility = ["//tests/end_to_end:__pkg__"],
)

recorded_program(name = "serial")

recorded_program(
    name = "known",
    deps = ["@openmpi"],
)

c_binary(
    name = "conformance",
    srcs = ["conformance.c"],
    deps = ["@openmpi"],
)

filegroup(
    name = "programs",
    srcs = [
        ":conformance",
        ":known",
        ":serial",
    ],
)
