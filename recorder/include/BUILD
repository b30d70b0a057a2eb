load("//tools/build:rules.bzl", "c_library")

package(default_visibility = ["//tools/build:recorder_users"])

exports_files(glob(["spur/*"]))

c_library(
    name = "include",
    hdrs = [
        "spur/disabled.h",
        "spur/spur.h",
        "spur/spur.hpp",
    ],
    includes = ["."],
)
