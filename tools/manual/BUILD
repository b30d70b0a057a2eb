load("//tools/build:rules.bzl", "c_binary")
load(":commands.bzl", "MANUAL_FILES", "SCHEMA_FILES")

c_binary(
    name = "describe",
    srcs = glob(
        [
            "*.c",
            "*.h",
        ],
        exclude = ["schemas.c"],
    ),
    deps = ["//tools/cli:commands"],
)

genrule(
    name = "manual",
    srcs = [":describe"],
    outs = MANUAL_FILES.values(),
    cmd = "ASAN_OPTIONS=detect_leaks=0 $(location :describe) $(OUTS)",
    visibility = ["//tools/build:__pkg__"],
)

c_binary(
    name = "describe_json",
    srcs = ["schemas.c"],
    deps = [
        "//analyzer/compare",
        "//analyzer/output",
        "//analyzer/scaling",
        "@jansson",
    ],
)

genrule(
    name = "schemas",
    srcs = [":describe_json"],
    outs = SCHEMA_FILES.values(),
    cmd = "ASAN_OPTIONS=detect_leaks=0 $(location :describe_json) $(OUTS)",
    visibility = ["//tools/build:__pkg__"],
)
