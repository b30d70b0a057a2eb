load("//tools/build:rules.bzl", "c_binary")

exports_files([
    "axpy.cu",
    "checkpoint.c",
    "heat.c",
    "hybrid.c",
    "in.slab",
    "particles.c",
    "slowest.c",
    "triangle.c",
])

filegroup(
    name = "dot",
    srcs = glob(["dot.*"]),
    visibility = ["//tests:__subpackages__"],
)

c_binary(
    name = "particles",
    srcs = ["particles.c"],
    linkopts = ["-lm"],
    deps = ["@openmpi"],
)

c_binary(
    name = "slowest",
    srcs = ["slowest.c"],
    deps = ["//analyzer/api"],
)
