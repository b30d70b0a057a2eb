load("//tools/build:rules.bzl", "c_library", "c_shared_library")

package(default_visibility = ["//tools/build:recorder_users"])

c_library(
    name = "functions",
    srcs = glob(["functions*.c"]),
    hdrs = glob(["*.h"]),
    copts = ["-fexceptions"],
    deps = [
        "//formats/base",
        "//formats/filter",
        "//formats/journal:variables",
        "//recorder/core:host",
        "//recorder/include",
        "//recorder/loading",
        "//recorder/loading:interposer",
    ],
    alwayslink = True,
)

# It is loaded where there is a filter.
c_shared_library(
    name = "libspur-symbols.so",
    srcs = [
        "functions.h",
        "symbols.c",
        "//recorder/loading:originals.h",
    ],
    exports = "symbols.map",
    deps = [
        "//formats/filter",
        "//formats/symbols",
        "//recorder/core:host",
    ],
)
