load("//tools/build:rules.bzl", "SCALAR_STORES", "c_library")

c_library(
    name = "passes",
    srcs = glob(["*.c"]),
    hdrs = glob(["*.h"]),
    copts = SCALAR_STORES,
    visibility = ["//tools/build:analyzer_users"],
    deps = ["//analyzer/prediction"],
)
