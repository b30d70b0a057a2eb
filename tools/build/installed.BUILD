# The BUILD file of an installed spur, for new_local_repository.

load("@rules_cc//cc:defs.bzl", "cc_library")

[cc_library(
    name = name,
    srcs = ["lib/{}.so.0".format(library)],
    hdrs = glob(["include/spur/*.h*"]),
    includes = ["include"],
    visibility = ["//visibility:public"],
) for name, library in [
    ("spur", "libspur"),
    ("analyze", "libspur-analyze"),
]]
