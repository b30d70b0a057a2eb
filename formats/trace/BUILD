load("//tools/build:rules.bzl", "c_library")

c_library(
    name = "trace",
    srcs = [
        "open.c",
        "parts.c",
        "parts.h",
        "remove.c",
        "seal.c",
    ],
    hdrs = [
        "open.h",
        "remove.h",
        "seal.h",
    ],
    visibility = ["//tools/build:analyzer_users"],
    deps = [
        "//formats/journal:reader",
        "//formats/otf2:reader",
        "//formats/otf2:writer",
    ],
)
