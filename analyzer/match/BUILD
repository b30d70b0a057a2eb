load("//tools/build:rules.bzl", "c_library")

c_library(
    name = "match",
    srcs = [
        "absentees.c",
        "collectives.c",
        "early.c",
        "endings.c",
        "gathering.h",
        "messages.c",
        "parts.c",
        "post.c",
        "sides.c",
        "trade.c",
    ],
    hdrs = [
        "early.h",
        "operation.h",
        "parts.h",
        "post.h",
        "sides.h",
        "trade.h",
    ],
    visibility = ["//tools/build:analyzer_users"],
    deps = [
        "//analyzer/exchange",
        "//analyzer/result",
        "//formats/model",
    ],
)
