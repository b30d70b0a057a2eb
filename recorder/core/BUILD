load("//tools/build:rules.bzl", "c_library", "c_shared_library")

package(default_visibility = ["//tools/build:recorder_users"])

c_library(
    name = "host",
    hdrs = ["host.h"],
    deps = [
        "//formats/journal:layout",
        "//formats/model:records",
    ],
)

c_library(
    name = "core",
    srcs = [
        "api.c",
        "clock_offsets.c",
        "clock_offsets.h",
        "guest.c",
        "guest.h",
        "heartbeat.c",
        "heartbeat.h",
        "lifetime.c",
        "lifetime.h",
        "session.c",
        "session.h",
        "threads.c",
        "threads.h",
        "time_service.c",
        "time_service.h",
    ],
    linkopts = ["-pthread"],
    deps = [
        ":host",
        "//formats/journal:writer",
        "//recorder/include",
    ],
    alwayslink = True,
)

c_shared_library(
    name = "libspur.so.0",
    exports = "exports.map",
    deps = [":core"],
)
