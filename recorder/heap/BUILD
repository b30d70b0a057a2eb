load("//tools/build:rules.bzl", "c_library")

package(default_visibility = ["//tools/build:recorder_users"])

c_library(
    name = "heap",
    srcs = ["heap.c"],
    hdrs = ["heap.h"],
)

# For a library that shares no block with libc or any other.
c_library(
    name = "as_malloc",
    srcs = ["as_malloc.c"],
    copts = ["-fno-builtin"],
    deps = [":heap"],
    alwayslink = True,
)
