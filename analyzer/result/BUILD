load("//tools/build:rules.bzl", "c_library")

c_library(
    name = "result",
    srcs = glob(["*.c"]),
    hdrs = glob(["*.h"]),
    linkopts = ["-lm"],
    visibility = ["//tools/build:analyzer_users"],
    deps = [
        "//formats/base:offline",
        "//formats/model",
    ],
)

filegroup(
    name = "tables",
    srcs = [
        "explanation.h",
        "measures.h",
        "quantities.h",
    ],
    visibility = ["//tools/manual:__pkg__"],
)
