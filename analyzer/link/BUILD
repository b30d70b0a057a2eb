load("//tools/build:rules.bzl", "SCALAR_STORES", "c_library")

c_library(
    name = "link",
    srcs = glob(["*.c"]) + [
        "leftovers.h",
        "linker.h",
    ],
    hdrs = ["link.h"],
    copts = SCALAR_STORES,
    visibility = ["//tools/build:analyzer_users"],
    deps = ["//analyzer/replay"],
)
