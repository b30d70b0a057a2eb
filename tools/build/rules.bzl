"""The compiler settings that all of spur shares."""

load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library", "cc_test")

_WARNINGS = ["-Wall", "-Wextra", "-Werror", "-Wshadow"]

_C_OPTIONS = _WARNINGS + [
    "-std=gnu11",
    "-D_GNU_SOURCE",
    "-fvisibility=hidden",
    "-Wformat=2",
    "-Wmissing-prototypes",
    "-Wstrict-prototypes",
    "-Wvla",
]

# Only tests are C++. They are not optimised, which halves their build time.
_CXX_OPTIONS = _WARNINGS + ["-std=c++17", "-Wno-missing-field-initializers", "-O0", "-U_FORTIFY_SOURCE"]

# For loops that fill small structs. gcc would gather the members in vector registers, or read them back as one while
# they are still on their way to memory, which stalls the processor.
SCALAR_STORES = ["-fno-tree-slp-vectorize"]

def c_library(name, copts = [], **kwargs):
    cc_library(name = name, copts = _C_OPTIONS + copts, **kwargs)

def c_binary(name, copts = [], **kwargs):
    cc_binary(name = name, copts = _C_OPTIONS + copts, **kwargs)

def c_shared_library(name, exports, linkopts = [], additional_linker_inputs = [], **kwargs):
    """A shared library that exports only what the version script `exports` lists, and is never unloaded."""
    c_binary(
        name = name,
        linkshared = True,
        additional_linker_inputs = additional_linker_inputs + [exports],
        linkopts = linkopts + [
            "-Wl,-soname," + name,
            "-Wl,--version-script=$(location {})".format(exports),
            "-Wl,-z,nodelete",
            "-Wl,-z,defs",
            "-Wl,-z,now",  # binding a name later takes several KiB of whichever stack the thread is on
        ],
        **kwargs
    )

def recorded_program(name, srcs = None, deps = [], copts = [], linkopts = [], **kwargs):
    """A program that links libspur as a user's would. It finds the library through `spur record` or LD_LIBRARY_PATH."""
    c_binary(
        name = name,
        srcs = srcs or [name + ".c"],
        additional_linker_inputs = ["//recorder/core:libspur.so.0"],
        linkopts = linkopts + ["$(location //recorder/core:libspur.so.0)", "-pthread"],
        # gcc takes MPICH's MPI_STATUSES_IGNORE for an array that is too short.
        copts = copts + ["-Wno-unknown-warning-option", "-Wno-stringop-overflow"],
        deps = deps + ["//recorder/include"],
        **kwargs
    )

def test_library(name, deps = [], **kwargs):
    cc_library(name = name, testonly = True, copts = _CXX_OPTIONS, deps = deps + ["@gtest"], **kwargs)

def test_binary(name, **kwargs):
    cc_binary(name = name, testonly = True, copts = _CXX_OPTIONS, **kwargs)

def google_test(name, deps = [], **kwargs):
    """A Google Test program made of NAME.cc."""
    cc_test(name = name, srcs = [name + ".cc"], copts = _CXX_OPTIONS, deps = deps + ["@gtest"], **kwargs)
