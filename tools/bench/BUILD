load("//tools/build:rules.bzl", "c_binary", "recorded_program")

recorded_program(
    name = "event_cost",
    deps = [
        "//formats/trace",
        "//recorder/core:host",
    ],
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
