workspace(name = "spur")

load("//tools/build:offline.bzl", "offline_repositories")
load("//tools/build:system_library.bzl", "system_library")

offline_repositories()

system_library(
    name = "zstd",
    debian_package = "libzstd-dev",
    pkg_config = "libzstd",
)

system_library(
    name = "otf2",
    debian_package = "libopen-trace-format2-dev",
    pkg_config = "otf2",
)

system_library(
    name = "dw",
    debian_package = "libdw-dev",
    pkg_config = "libdw",
)

system_library(
    name = "jansson",
    debian_package = "libjansson-dev",
    pkg_config = "jansson",
)

system_library(
    name = "openmpi",
    debian_package = "libopenmpi-dev",
    feature = "recording Open MPI programs",
    pkg_config = "ompi-c",
)

system_library(
    name = "mpich",
    debian_package = "libmpich-dev",
    feature = "recording MPICH programs",
    pkg_config = "mpich",
)

system_library(
    name = "papi",
    debian_package = "libpapi-dev",
    feature = "hardware counters",
    pkg_config = "papi",
)

system_library(
    name = "gtest",
    debian_package = "libgtest-dev",
    pkg_config = "gtest_main",
)

system_library(
    name = "gmock",
    debian_package = "libgmock-dev",
    pkg_config = "gmock",
)

system_library(
    name = "json",
    debian_package = "nlohmann-json3-dev",
    pkg_config = "nlohmann_json",
)
