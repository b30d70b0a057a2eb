load("//tools/build:rules.bzl", "c_binary")
load(":commands.bzl", "MANUAL_FILES", "SCHEMA_FILES")

c_binary(
    name = "describe",
    srcs = glob([
        "*.c",
        "*.h",
    ]),
    deps = ["//tools/cli:commands"],
)

genrule(
    name = "manual",
    srcs = [":describe"],
    outs = MANUAL_FILES.values(),
    cmd = "ASAN_OPTIONS=detect_leaks=0 $(location :describe) $(OUTS)",
    visibility = ["//tools/build:__pkg__"],
)

genrule(
    name = "schemas",
    srcs = [
        "schemas.py",
        "//analyzer/result:tables",
    ],
    outs = SCHEMA_FILES.values(),
    cmd = "python3 $(location schemas.py) $(locations //analyzer/result:tables) $(OUTS)",
    visibility = ["//tools/build:__pkg__"],
)
