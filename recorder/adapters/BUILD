load("//tools/build:rules.bzl", "c_shared_library")

package(default_visibility = ["//tools/build:recorder_users"])

# `spur record` preloads the first always, and the second with --memory. They use the core in libspur.
[c_shared_library(
    name = "libspur-{}.so".format(name),
    srcs = sources,
    additional_linker_inputs = ["//recorder/core:libspur.so.0"],
    copts = ["-fexceptions"],  # OpenFOAM may throw through its stand-ins
    linkopts = [
        "$(location //recorder/core:libspur.so.0)",
        "-Wl,-rpath,$$ORIGIN",
    ],
    exports = name + ".map",
    deps = [
        "//formats/base",
        "//formats/filter",
        "//formats/journal:variables",
        "//recorder/core:host",
        "//recorder/include",
        "//recorder/loading",
    ] + more_deps,
) for name, sources, more_deps in [
    (
        "adapters",
        glob([
            "functions*",
            "interposers.*",
            "openfoam*",
            "petsc*",
        ]),
        [
            "//recorder/heap:as_malloc",
            "//recorder/launcher:forward",
            "//recorder/loading:interposer",
        ],
    ),
    (
        "memory",
        ["malloc.c"],
        [],
    ),
]]

# The first of those loads this where there is a filter.
c_shared_library(
    name = "libspur-symbols.so",
    srcs = [
        "functions.h",
        "symbols.c",
    ],
    exports = "symbols.map",
    deps = [
        "//formats/filter",
        "//formats/symbols",
        "//recorder/core:host",
    ],
)
