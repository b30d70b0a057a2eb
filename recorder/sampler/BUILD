load("@papi//:found.bzl", has_papi = "FOUND")
load("//tools/build:rules.bzl", "c_library", "c_shared_library")

package(default_visibility = ["//tools/build:recorder_users"])

c_library(
    name = "papi_plugin",
    hdrs = ["papi_plugin.h"],
    visibility = [
        "//recorder:__subpackages__",
        "//tools/cli:__pkg__",
    ],
    deps = ["//formats/journal:variables"],
)

# `spur record` preloads the first with --sample or --counters. It loads the second where the program cannot see that, or
# the libraries that it needs.
[c_shared_library(
    name = "libspur-{}.so".format(name),
    srcs = sources + ["plugin.h"],
    additional_linker_inputs = ["//recorder/core:libspur.so.0"],
    copts = ["-fexceptions"],
    linkopts = [
        "$(location //recorder/core:libspur.so.0)",
        "-Wl,-rpath,$$ORIGIN",
        "-pthread",
    ],
    exports = name + ".map",
    deps = deps + [
        "//formats/base",
        "//recorder/core:host",
        "//recorder/heap",
        "//recorder/include",
        "//recorder/loading",
    ],
) for name, sources, deps in [
    (
        "sampling",
        ["stand_ins.c"],
        [],
    ),
    (
        "sampler",
        glob(
            [
                "*.c",
                "*.h",
            ],
            exclude = [
                "papi_plugin.*",
                "plugin.h",
                "stand_ins.c",
            ],
        ),
        [
            ":papi_plugin",
            "//recorder/launcher",
            "@dw",
        ],
    ),
]]

[c_shared_library(
    name = "libspur-papi.so",
    srcs = ["papi_plugin.c"],
    exports = "sampler.map",
    deps = [
        ":papi_plugin",
        "@papi",
    ],
) for is_built in [has_papi] if is_built]
