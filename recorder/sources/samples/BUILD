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

c_library(
    name = "samples",
    srcs = glob(
        ["*.c"],
        exclude = ["papi_plugin.c"],
    ),
    hdrs = glob(
        ["*.h"],
        exclude = ["papi_plugin.h"],
    ),
    deps = [
        ":papi_plugin",
        "//formats/base",
        "//recorder/core:host",
        "//recorder/heap",
        "//recorder/include",
        "//recorder/launcher",
        "//recorder/loading",
    ],
    alwayslink = True,
)

[c_shared_library(
    name = "libspur-papi.so",
    srcs = ["papi_plugin.c"],
    exports = "papi.map",
    deps = [
        ":papi_plugin",
        "@papi",
    ],
) for is_built in [has_papi] if is_built]
