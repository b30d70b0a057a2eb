load("//tools/build:rules.bzl", "c_shared_library")

package(default_visibility = ["//tools/build:recorder_users"])

# All sources, and all that stands in front of a function. `spur record` preloads it, and programs may link it. It uses
# the core in libspur, so that a process has only one.
c_shared_library(
    name = "libspur-mpi.so.0",
    srcs = [
        "interposers.c",
        "sanitizer.c",
    ],
    additional_linker_inputs = ["//recorder/core:libspur.so.0"],
    linkopts = [
        "$(location //recorder/core:libspur.so.0)",
        "-Wl,-rpath,$$ORIGIN",
    ],
    exports = "exports.map",
    deps = [
        "//recorder/heap:as_malloc",
        "//recorder/launcher:forward",
        "//recorder/libc",
        "//recorder/loading:interposer",
        "//recorder/sources/functions",
        "//recorder/sources/io",
        "//recorder/sources/mpi",
        "//recorder/sources/openfoam",
        "//recorder/sources/openmp",
        "//recorder/sources/petsc",
        "//recorder/sources/pthreads",
        "//recorder/sources/samples",
    ],
)
