load("//tools/build:rules.bzl", "c_binary", "c_library", "recorded_program")

exports_files(
    ["run"],
    visibility = ["//tests:__subpackages__"],
)

filegroup(
    name = "planted",
    srcs = glob(["planted/*"]),
    visibility = ["//tests:__subpackages__"],
)

recorded_program(
    name = "event_cost",
    deps = [
        "//formats/trace",
        "//recorder/core:host",
    ],
)

recorded_program(
    name = "callers_cost",
    deps = ["//recorder/core:host"],
)

c_binary(
    name = "libotf2_reader",
    srcs = ["libotf2_reader.c"],
    deps = ["@otf2"],
)

recorded_program(
    name = "memory_cost",
    deps = ["//formats/journal:writer"],
)

c_binary(
    name = "many_samples",
    srcs = ["many_samples.c"],
    visibility = ["//tests/end_to_end:__pkg__"],
    deps = ["@otf2"],
)

c_binary(
    name = "io_cost",
    srcs = ["io_cost.c"],
)

c_binary(
    name = "interruptions",
    srcs = ["interruptions.c"],
)

c_binary(
    name = "libotf2_writer",
    srcs = ["libotf2_writer.c"],
    deps = ["//formats/trace"],
)

c_library(
    name = "made_up",
    srcs = ["made_up.c"],
    hdrs = ["made_up.h"],
    deps = ["//formats/trace"],
)

[c_binary(
    name = name,
    srcs = [name + ".c"],
    visibility = ["//tests:__subpackages__"],
    deps = [":made_up"],
) for name in [
    "halo_trace",
    "knot_trace",
    "tree_trace",
]]

exports_files(
    ["sealing_calls"],
    visibility = ["//tests:__subpackages__"],
)
