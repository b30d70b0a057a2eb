load("//tools/build:rules.bzl", "c_library")

c_library(
    name = "scaling",
    srcs = glob(["*.c"]),
    hdrs = glob(["*.h"]),
    visibility = ["//tools/build:analyzer_users"],
    deps = ["//analyzer/output"],
)
