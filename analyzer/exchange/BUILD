load("//tools/build:rules.bzl", "c_library")

c_library(
    name = "exchange",
    srcs = [
        "mail.c",
        "pool.c",
        "stream.c",
    ],
    hdrs = [
        "mail.h",
        "pool.h",
        "stream.h",
    ],
    visibility = ["//tools/build:analyzer_users"],
    deps = ["//formats/base:offline"],
)
