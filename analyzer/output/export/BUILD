load("//tools/build:rules.bzl", "c_library")

c_library(
    name = "export",
    srcs = glob(["*.c"]),
    hdrs = ["export.h"],
    visibility = ["//tools/build:analyzer_users"],
    deps = [
        "//analyzer/excerpt",
        "//analyzer/output",
    ],
)
