load("//tools/build:rules.bzl", "c_library")

genrule(
    name = "halves",
    srcs = [
        "bundle.py",
        "page.html",
        "page.css",
    ] + glob(["script/*.js"]),
    outs = ["halves.c"],
    cmd = "python3 $(location bundle.py) $(location page.html) $(location page.css) $(location script/main.js) > $@",
)

c_library(
    name = "page",
    srcs = [
        "data.h",
        "halves.c",
    ] + glob(["*.c"]),
    hdrs = ["page.h"],
    visibility = ["//tools/build:analyzer_users"],
    deps = ["//analyzer/output"],
)
