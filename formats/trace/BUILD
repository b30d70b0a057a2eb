load("//tools/build:rules.bzl", "c_library")

c_library(
    name = "trace",
    srcs = [
        "late_names.c",
        "open.c",
        "other_files.c",
        "other_files.h",
        "parts.c",
        "parts.h",
        "plan.c",
        "publish.c",
        "publish.h",
        "remove.c",
        "rewrite.c",
        "seal.c",
    ],
    hdrs = [
        "late_names.h",
        "open.h",
        "plan.h",
        "remove.h",
        "rewrite.h",
        "seal.h",
    ],
    visibility = ["//tools/build:analyzer_users"],
    deps = [
        "//formats/journal:reader",
        "//formats/otf2:reader",
        "//formats/otf2:writer",
        "//formats/symbols",
        "//formats/symbols:identity",
    ],
)
