load("//tools/build:rules.bzl", "c_library")

c_library(
    name = "endings",
    srcs = [
        "children.c",
        "credentials.c",
        "endings.c",
        "system_calls.c",
    ],
    visibility = ["//recorder/mpi:__pkg__"],
    deps = ["//recorder/core:host"],
    alwayslink = True,
)
