load("//tools/build:rules.bzl", "c_library")

c_library(
    name = "loading",
    srcs = [
        "library.c",
        "mappings.c",
        "objects.c",
    ],
    hdrs = [
        "library.h",
        "mappings.h",
        "objects.h",
    ],
    linkopts = ["-ldl"],
    visibility = ["//recorder:__subpackages__"],
    deps = ["//formats/symbols:identity"],
)

c_library(
    name = "jumps",
    hdrs = ["jumps.h"],
    visibility = ["//recorder:__subpackages__"],
)

c_library(
    name = "interposer",
    srcs = [
        "constants.c",
        "constants.h",
        "dynamic.c",
        "interposer.c",
    ],
    hdrs = [
        "dynamic.h",
        "interposer.h",
    ],
    linkopts = [
        "-ldl",
        "-pthread",
    ],
    visibility = ["//recorder:__subpackages__"],
    deps = [
        ":jumps",
        "//formats/base",
        "//recorder/core:host",
    ],
    alwayslink = True,
)
