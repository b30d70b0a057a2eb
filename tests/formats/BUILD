load("//tools/build:rules.bzl", "google_test", "test_library")

test_library(
    name = "support",
    srcs = ["support.cc"],
    hdrs = ["support.h"],
    visibility = ["//tests:__subpackages__"],
    deps = ["//formats/trace"],
)

test_library(
    name = "libotf2_judge",
    srcs = ["libotf2_judge.cc"],
    hdrs = ["libotf2_judge.h"],
    visibility = ["//tests:__subpackages__"],
    deps = [
        ":support",
        "//formats/otf2:reader",
        "@otf2",
    ],
)

google_test(
    name = "coding_test",
    size = "small",
    deps = [
        "//formats/base",
        "//formats/journal:writer",
        "@zstd",
    ],
)

google_test(
    name = "journal_test",
    size = "small",
    deps = [
        ":libotf2_judge",
        ":support",
        "//formats/journal:writer",
        "//formats/trace",
    ],
)

google_test(
    name = "otf2_test",
    size = "small",
    deps = [
        ":libotf2_judge",
        ":support",
        "//formats/otf2:reader",
        "//formats/otf2:writer",
        "@otf2",
    ],
)

google_test(
    name = "filter_test",
    size = "small",
    deps = [
        "//formats/filter",
        "//formats/journal:variables",
        "//formats/symbols",
        "@gmock",
    ],
)
