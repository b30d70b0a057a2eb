load("//tools/build:rules.bzl", "c_library")

c_library(
    name = "identity",
    srcs = ["identity.c"],
    hdrs = ["identity.h"],
    visibility = ["//tools/build:formats_users"],
)

# It never exits, since a recording with a filter loads it into the user's process.
c_library(
    name = "symbols",
    srcs = [
        "object.h",
        "origins.c",
        "places.c",
        "readable.c",
        "symbols.c",
    ],
    hdrs = [
        "origins.h",
        "places.h",
        "readable.h",
        "symbols.h",
    ],
    linkopts = ["-lstdc++"],
    visibility = ["//tools/build:formats_users"],
    deps = [
        ":identity",
        "//formats/base",
        "@dw",
    ],
)
