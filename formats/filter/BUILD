load("//tools/build:rules.bzl", "c_library")

# Safe inside the user's process: it never exits.
c_library(
    name = "filter",
    srcs = [
        "filter.c",
        "score_p.c",
    ],
    hdrs = ["filter.h"],
    visibility = ["//tools/build:formats_users"],
    deps = ["//formats/base"],
)
