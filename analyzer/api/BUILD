load("//tools/build:rules.bzl", "c_library", "c_shared_library")

package(default_visibility = ["//tools/build:analyzer_users"])

exports_files(["spur/analyze.h"])

c_library(
    name = "api",
    srcs = ["profile.c"],
    hdrs = ["spur/analyze.h"],
    includes = ["."],
    deps = [
        "//analyzer",
        "//formats/trace",
    ],
    alwayslink = True,
)

c_shared_library(
    name = "libspur-analyze.so.0",
    exports = "exports.map",
    deps = [":api"],
)
