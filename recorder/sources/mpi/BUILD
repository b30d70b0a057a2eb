load("//tools/build:mpis.bzl", "MPIS")
load("//tools/build:rules.bzl", "c_library", "c_shared_library")

package(default_visibility = ["//tools/build:recorder_users"])

genrule(
    name = "generated",
    srcs = [
        "functions.txt",
        "generate.py",
    ],
    outs = [
        "names.h",
        "real.h",
        "wrappers.c",
    ],
    cmd = "python3 $(location generate.py) $(location functions.txt) $(OUTS)",
)

c_library(
    name = "plugin",
    hdrs = [
        "names.h",
        "plugin.h",
    ],
    deps = [
        "//recorder/core:host",
        "//recorder/loading:jumps",
    ],
)

exports_files(
    ["abi.c"],
    visibility = ["//recorder/static:__pkg__"],
)

c_library(
    name = "mpi",
    srcs = ["interposer.c"],
    deps = [
        ":plugin",
        "//formats/base",
        "//recorder/core:host",
        "//recorder/include",
        "//recorder/loading",
        "//recorder/loading:interposer",
    ],
    alwayslink = True,
)

[c_library(
    name = "wrappers_" + mpi,
    srcs = glob(
        ["*.c"],
        exclude = ["interposer.c"],
    ) + ["wrappers.c"],
    hdrs = glob(
        ["*.h"],
        exclude = ["plugin.h"],
    ) + ["real.h"],
    copts = [
        "-fexceptions",  # an error handler may throw through a wrapper
        "-fno-plt",
    ],
    deps = [
        ":plugin",
        "//formats/base",
        "//formats/journal:variables",
        "//recorder/heap:as_malloc",
        "@{}//:headers".format(mpi),
    ],
    alwayslink = True,
) for mpi in MPIS]

[c_shared_library(
    name = "libspur-mpi-{}.so".format(mpi),
    exports = "wrappers.map",
    deps = [":wrappers_" + mpi],
) for mpi in MPIS]
