load("//tools/build:rules.bzl", "c_library")

c_library(
    name = "result",
    srcs = [
        "findings.c",
        "measures.c",
        "quantities.c",
        "result.c",
        "rows.c",
        "warnings.c",
    ],
    hdrs = [
        "census.h",
        "findings.h",
        "measures.h",
        "quantities.h",
        "result.h",
        "rows.h",
    ],
    linkopts = ["-lm"],
    visibility = ["//tools/build:analyzer_users"],
    deps = [
        "//formats/base:offline",
        "//formats/model:records",
    ],
)
