load("//tools/build:rules.bzl", "c_library")

c_library(
    name = "advice",
    srcs = glob(["*.c"]) + ["rules.h"],
    hdrs = ["advice.h"],
    visibility = ["//tools/build:analyzer_users"],
    deps = ["//analyzer:selection"],
)
