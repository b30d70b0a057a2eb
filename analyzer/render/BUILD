load("//tools/build:rules.bzl", "c_library")

c_library(
    name = "render",
    srcs = [
        "csv.c",
        "csv.h",
        "dump.c",
        "grid.c",
        "grid.h",
        "info.c",
        "json.c",
        "json.h",
        "overview.c",
        "overview.h",
        "rows_csv.c",
        "rows_json.c",
        "summary_text.c",
        "text.c",
        "tree_text.c",
    ],
    hdrs = [
        "render.h",
        "text.h",
    ],
    visibility = ["//tools/build:analyzer_users"],
    deps = [
        "//analyzer/result",
        "//formats/model",
        "//formats/otf2:reader",
    ],
)
