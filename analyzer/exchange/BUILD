load("//tools/build:rules.bzl", "c_library")

c_library(
    name = "exchange",
    srcs = [
        "mail.c",
        "stream.c",
    ],
    hdrs = [
        "mail.h",
        "stream.h",
    ],
    visibility = ["//tools/build:analyzer_users"],
    deps = ["//formats/base:offline"],
)
