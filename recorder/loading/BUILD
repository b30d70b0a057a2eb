load("//tools/build:rules.bzl", "c_library")

c_library(
    name = "loading",
    srcs = ["library.c"],
    hdrs = ["library.h"],
    linkopts = ["-ldl"],
    visibility = ["//recorder:__subpackages__"],
)
