load("//tools/build:rules.bzl", "c_library")

exports_files(["originals.h"])

c_library(
    name = "loading",
    srcs = ["library.c"],
    hdrs = ["library.h"],
    linkopts = ["-ldl"],
    visibility = ["//recorder:__subpackages__"],
    deps = [":objects"],
)

# What a wholly static program may link too.
c_library(
    name = "objects",
    srcs = [
        "dynamic.c",
        "mappings.c",
        "objects.c",
    ],
    hdrs = [
        "dynamic.h",
        "mappings.h",
        "objects.h",
    ],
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
