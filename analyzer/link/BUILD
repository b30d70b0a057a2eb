load("//tools/build:rules.bzl", "c_library")

c_library(
    name = "link",
    srcs = glob(["*.c"]) + ["linker.h"],
    hdrs = ["link.h"],
    visibility = ["//tools/build:analyzer_users"],
    deps = ["//analyzer/replay"],
)
