"""The MPIs on this machine. Each gets a library of wrappers. The tests need all of them, and fail to build otherwise."""

load("@mpich//:found.bzl", has_mpich = "FOUND")
load("@openmpi//:found.bzl", has_openmpi = "FOUND")

ALL_MPIS = ["openmpi", "mpich"]

MPIS = [name for name, found in zip(ALL_MPIS, [has_openmpi, has_mpich]) if found]
