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
    deps = ["//recorder/core:host"],
)

# What `spur record` preloads. It uses the core in libspur, so that a process has only one.
c_shared_library(
    name = "libspur-mpi.so.0",
    srcs = [
        "interposer.c",
        "jumps.c",
        "jumps.h",
    ],
    additional_linker_inputs = ["//recorder/core:libspur.so.0"],
    linkopts = [
        "$(location //recorder/core:libspur.so.0)",
        "-Wl,-rpath,$$ORIGIN",
        "-ldl",
    ],
    exports = "interposer.map",
    deps = [
        ":plugin",
        "//formats/base",
    ],
)

WRAPPER_SOURCES = [
    "abi.c",
    "abi.h",
    "call.c",
    "call.h",
    "collectives.c",
    "collectives.h",
    "communicators.c",
    "communicators.h",
    "completion.c",
    "completion.h",
    "messages.c",
    "messages.h",
    "operation.c",
    "operation.h",
    "real.h",
    "requests.c",
    "requests.h",
    "wrappers.c",
    "wrappers.h",
]

c_shared_library(
    name = "libspur-mpi-openmpi.so",
    srcs = WRAPPER_SOURCES,
    exports = "wrappers.map",
    deps = [
        ":plugin",
        "//formats/base",
        "@openmpi//:headers",
    ],
)
