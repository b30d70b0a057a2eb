load("//tools/build:rules.bzl", "c_library")

c_library(
    name = "loading",
    srcs = [
        "library.c",
        "objects.c",
    ],
    hdrs = [
        "library.h",
        "objects.h",
        "own_stack.h",
    ],
    linkopts = ["-ldl"],
    visibility = ["//recorder:__subpackages__"],
    deps = ["//formats/symbols:identity"],
)
