load("//tools/build:rules.bzl", "c_shared_library")

package(default_visibility = ["//tools/build:recorder_users"])

# `spur record` preloads it only with --memory, so that no other run's malloc passes through spur.
c_shared_library(
    name = "libspur-memory.so",
    srcs = ["malloc.c"],
    additional_linker_inputs = ["//recorder/core:libspur.so.0"],
    copts = ["-fexceptions"],
    linkopts = [
        "$(location //recorder/core:libspur.so.0)",
        "-Wl,-rpath,$$ORIGIN",
    ],
    exports = "memory.map",
    deps = [
        "//recorder/core:host",
        "//recorder/loading",
    ],
)
