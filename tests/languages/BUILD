load("//tools/build:rules.bzl", "google_test", "test_library")

# The tests build these programs themselves, against the installation, with the commands that users are told.
test_library(
    name = "builder",
    hdrs = ["builder.h"],
    data = glob(["programs/*"]) + [
        "//docs/examples:axpy.cu",
        "//docs/examples:dot",
        "//docs/examples:in.slab",
        "//docs/examples:slowest.c",
        "//tests/end_to_end/programs:conformance.c",
        "//tools:check-petsc",
        "//tools:compare_foam_profile.py",
        "//tools:compare_petsc_log.py",
        "//tools/bench:halo_trace",
        "//tools/bench:knot_trace",
    ],
    deps = [
        "//tests/end_to_end:conformance_records",
        "//tests/end_to_end:harness",
    ],
)

[google_test(
    name = name,
    # The planted waits of the first are of CPU work, and shrink where the waiting rank shares its core with another test.
    # The others hold spur's clock against the program's, and another test may take the core between the two readings.
    tags = ["exclusive"] if name in ("code_test", "openfoam_test", "petsc_test") else [],
    deps = [":builder"],
) for name in [
    "call_paths_test",
    "code_test",
    "fields_test",
    "functions_test",
    "helpers_test",
    "languages_test",
    "linking_test",
    "namesakes_test",
    "mpi_corners_test",
    "openfoam_test",
    "petsc_test",
    "reach_test",
    "sample_names_test",
    "shortage_test",
]]
