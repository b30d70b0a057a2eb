load("//tools/build:rules.bzl", "c_binary", "c_library")

c_library(
    name = "commands",
    srcs = glob(
        ["**/*.c"],
        exclude = ["main.c"],
    ),
    hdrs = glob(["**/*.h"]),
    visibility = [
        "//tests/fuzz:__pkg__",
        "//tools/manual:__pkg__",
    ],
    deps = [
        "//analyzer",
        "//analyzer/compare",
        "//analyzer/output",
        "//analyzer/output/export",
        "//analyzer/output/page",
        "//analyzer/scaling",
        "//formats/filter",
        "//formats/trace",
        "//recorder/launcher",
        "//recorder/sources/samples:papi_plugin",
    ],
)

c_binary(
    name = "spur",
    srcs = ["main.c"],
    visibility = [
        "//tests/fuzz:__pkg__",
        "//tools/build:__subpackages__",
    ],
    deps = [":commands"],
)
