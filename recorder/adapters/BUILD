load("//tools/build:rules.bzl", "c_shared_library")

package(default_visibility = ["//tools/build:recorder_users"])

# `spur record` preloads the first always, and the second with --memory. They use the core in libspur.
[c_shared_library(
    name = "libspur-{}.so".format(name),
    srcs = sources,
    additional_linker_inputs = ["//recorder/core:libspur.so.0"],
    linkopts = [
        "$(location //recorder/core:libspur.so.0)",
        "-Wl,-rpath,$$ORIGIN",
    ],
    exports = name + ".map",
    deps = [
        "//formats/base",
        "//recorder/core:host",
        "//recorder/include",
        "//recorder/loading",
    ],
) for name, sources in [
    (
        "adapters",
        glob(["petsc*"]),
    ),
    (
        "memory",
        ["malloc.c"],
    ),
]]
