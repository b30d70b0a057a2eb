load("//tools/build:rules.bzl", "c_library")

exports_files(["originals.h"])

c_library(
    name = "loading",
    srcs = [
        "dynamic.c",
        "library.c",
        "mappings.c",
        "objects.c",
    ],
    hdrs = [
        "dynamic.h",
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
        "interposer.c",
        "originals.c",
    ],
    hdrs = [
        "interposer.h",
        "originals.h",
    ],
    linkopts = [
        "-ldl",
        "-pthread",
    ],
    visibility = ["//recorder:__subpackages__"],
    deps = [
        ":jumps",
        ":loading",
        "//formats/base",
        "//recorder/core:host",
    ],
    alwayslink = True,
)
