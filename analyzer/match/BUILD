load("//tools/build:rules.bzl", "c_library")

c_library(
    name = "match",
    srcs = [
        "absentees.c",
        "collectives.c",
        "endings.c",
        "gathering.h",
        "messages.c",
        "post.c",
    ],
    hdrs = [
        "operation.h",
        "post.h",
    ],
    visibility = ["//tools/build:analyzer_users"],
    deps = [
        "//analyzer/exchange",
        "//analyzer/result",
        "//formats/model",
    ],
)
