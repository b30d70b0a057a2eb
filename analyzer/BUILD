load("//tools/build:rules.bzl", "c_library")

c_library(
    name = "analyzer",
    srcs = ["analyze.c"],
    hdrs = ["analyze.h"],
    visibility = ["//tools/build:analyzer_users"],
    deps = ["//analyzer/passes"],
)
