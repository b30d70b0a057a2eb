load("//tools/build:rules.bzl", "c_library")

c_library(
    name = "libc",
    srcs = glob(["*.c"]),
    copts = ["-fexceptions"],  # a thread's cancellation unwinds through its start
    linkstatic = True,  # it needs hidden names of the library that it is in
    visibility = ["//recorder/preload:__pkg__"],
    deps = [
        "//recorder/core:host",
        "//recorder/heap",
        "//recorder/loading",
        "//recorder/loading:interposer",
        "//recorder/sources/functions",
        "//recorder/sources/io",
        "//recorder/sources/pthreads",
        "//recorder/sources/samples",
    ],
    alwayslink = True,
)
