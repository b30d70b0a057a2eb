load("//tools/build:rules.bzl", "google_test")

google_test(
    name = "parts_test",
    deps = [
        "//recorder/core:host",
        "//recorder/heap",
    ],
)
