load("//tools/build:rules.bzl", "c_binary")

c_binary(
    name = "spur",
    srcs = glob([
        "*.c",
        "*.h",
    ]),
    visibility = ["//tools/build:__subpackages__"],
    deps = [
        "//analyzer",
        "//analyzer/render",
        "//analyzer/render/export",
        "//analyzer/render/page",
        "//formats/filter",
        "//formats/trace",
        "//recorder/sampler:papi_plugin",
    ],
)
