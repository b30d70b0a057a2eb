load("//tools/build:rules.bzl", "c_library")

c_library(
    name = "launcher",
    srcs = ["launcher.c"],
    hdrs = ["launcher.h"],
    visibility = [
        "//tools/build:recorder_users",
        "//tools/cli:__pkg__",
    ],
    deps = ["//formats/journal:layout"],
)

c_library(
    name = "forward",
    srcs = ["forward.c"],
    visibility = ["//tools/build:recorder_users"],
    deps = [
        ":launcher",
        "//formats/journal:variables",
    ],
    alwayslink = True,
)
