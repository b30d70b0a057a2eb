load("//tools/build:rules.bzl", "c_library")

package(default_visibility = ["//tools/build:analyzer_users"])

c_library(
    name = "transport",
    hdrs = ["transport.h"],
)

c_library(
    name = "table",
    srcs = glob(["*.c"]),
    hdrs = glob(
        ["*.h"],
        exclude = ["transport.h"],
    ),
    deps = [
        ":transport",
        "//formats/base:offline",
    ],
)
