load("//tools/build:rules.bzl", "c_library", "c_shared_library")

package(default_visibility = ["//tools/build:recorder_users"])

c_library(
    name = "host",
    hdrs = [
        "guest.h",
        "host.h",
    ],
    deps = [
        "//formats/journal:layout",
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
            "host.h",
        ],
    ),
    linkopts = ["-pthread"],
    deps = [
        ":host",
        "//formats/filter",
        "//formats/journal:writer",
        "//recorder/include",
        "//recorder/launcher",
    ],
    alwayslink = True,
)

c_shared_library(
    name = "libspur.so.0",
    exports = "exports.map",
    deps = [":core"],
)
