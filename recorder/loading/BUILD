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
