load("//tools/build:rules.bzl", "c_binary", "c_library", "google_test", "test_binary", "test_library")

# The tests build these programs themselves.
test_library(
    name = "judged",
    hdrs = ["judged.h"],
    data = glob(["programs/*"]),
    deps = ["//tests/end_to_end:harness"],
)

# Only so that the compiler's warnings and clang-tidy see them.
[c_binary(
    name = name,
    testonly = True,
    srcs = ["programs/{}.c".format(name)],
    copts = ["-fopenmp"],
    linkopts = ["-fopenmp"],
) for name in [
    "awkward",
    "files",
    "versions",
]]

c_library(
    name = "with_libraries",
    testonly = True,
    srcs = [
        "programs/callback.c",
        "programs/hdf5.c",
        "programs/netcdf.c",
    ],
    copts = ["-isystem/usr/include/hdf5/openmpi"],
    linkstatic = True,
    deps = ["@openmpi"],
)

test_binary(
    name = "streams",
    srcs = ["programs/streams.cc"],
)

google_test(
    name = "score_p_test",
    deps = [
        "//formats/otf2:writer",
        "//tests/end_to_end:harness",
        "@otf2",
    ],
)

[google_test(
    name = name,
    deps = [":judged"],
) for name in [
    "languages_test",
    "recording_test",
]]
