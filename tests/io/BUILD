load("//tools/build:rules.bzl", "google_test", "test_library")

# The tests build these programs themselves.
test_library(
    name = "judged",
    hdrs = ["judged.h"],
    data = glob(["programs/*"]),
    deps = ["//tests/end_to_end:harness"],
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
