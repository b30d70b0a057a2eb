load("//tools/build:rules.bzl", "c_library")

# Safe inside the user's process: it never exits.
c_library(
    name = "base",
    srcs = [
        "error.c",
        "hash.c",
        "io.c",
        "map.c",
        "names.c",
        "spelling.c",
        "vector.c",
    ],
    hdrs = [
        "bytes.h",
        "error.h",
        "hash.h",
        "io.h",
        "map.h",
        "names.h",
        "spelling.h",
        "text.h",
        "ticks.h",
        "vector.h",
    ],
    visibility = ["//tools/build:formats_users"],
)

c_library(
    name = "offline",
    srcs = [
        "files.c",
        "heap.c",
        "loose_file.c",
        "must.c",
        "progress.c",
        "shell.c",
        "workers.c",
    ],
    hdrs = [
        "byte_list.h",
        "files.h",
        "heap.h",
        "loose_file.h",
        "must.h",
        "progress.h",
        "shell.h",
        "workers.h",
    ],
    linkopts = ["-pthread"],
    visibility = ["//tools/build:offline_formats_users"],
    deps = [":base"],
)
