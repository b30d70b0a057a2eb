load("//tools/build:rules.bzl", "c_library", "c_shared_library")

package(default_visibility = ["//tools/build:analyzer_users"])

exports_files(["spur/analyze.h"])

# The functions that resources.c stands in front of.
WRAPPED = [
    "ZSTD_createCCtx",
    "ZSTD_createDCtx",
    "__open_2",
    "aligned_alloc",
    "calloc",
    "close",
    "closedir",
    "dwfl_begin",
    "dwfl_end",
    "dwfl_module_getdwarf",
    "free",
    "malloc",
    "mkostemp",
    "open",
    "openat",
    "opendir",
    "pthread_mutex_lock",
    "realloc",
    "reallocarray",
    "strdup",
    "strndup",
    "vasprintf",
]

c_library(
    name = "api",
    srcs = [
        "profile.c",
        "resources.c",
        "resources.h",
    ],
    hdrs = ["spur/analyze.h"],
    includes = ["."],
    linkopts = ["-Wl,--wrap=" + name for name in WRAPPED],
    deps = [
        "//analyzer",
        "//formats/trace",
        "@dw",
        "@zstd",
    ],
    alwayslink = True,
)

c_shared_library(
    name = "libspur-analyze.so.0",
    exports = "exports.map",
    deps = [":api"],
)
