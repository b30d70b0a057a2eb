load("//tools/build:rules.bzl", "c_library", "c_shared_library")

package(default_visibility = ["//tools/build:recorder_users"])

c_library(
    name = "host",
    hdrs = [
        "guest.h",
        "helpers.h",
        "host.h",
        "open_regions.h",
        "openings.h",
        "sample.h",
        "system_paths.h",
    ],
    deps = [
        "//formats/base",
        "//formats/journal:layout",
        "//formats/journal:variables",
        "//formats/model:records",
    ],
)

c_library(
    name = "core",
    srcs = glob(
        [
            "*.c",
            "*.h",
        ],
        exclude = [
            "guest.h",
            "helpers.h",
            "host.h",
            "open_regions.h",
            "openings.h",
            "sample.h",
            "system_paths.h",
        ],
    ),
    linkopts = ["-pthread"],
    linkstatic = True,
    deps = [
        ":host",
        "//formats/filter",
        "//formats/journal:folding",
        "//formats/journal:writer",
        "//recorder/heap",
        "//recorder/heap:as_malloc",
        "//recorder/include",
        "//recorder/launcher",
        "//recorder/stacks",
    ],
    alwayslink = True,
)

c_shared_library(
    name = "libspur.so.0",
    exports = "exports.map",
    deps = [":core"],
)
