load(":mpis.bzl", "MPIS")
load(":prefix.bzl", "prefix")

# The layers: tools -> analyzer -> formats <- recorder. Each group lists who may use a layer; tests may use all.

package_group(
    name = "recorder_users",
    packages = [
        "//docs/examples",
        "//recorder/...",
        "//tests/...",
        "//tools/bench/...",
        "//tools/build/...",
    ],
)

package_group(
    name = "analyzer_users",
    packages = [
        "//analyzer/...",
        "//tests/...",
        "//tools/...",
    ],
)

# The parts of formats that may exit, or that need libotf2, stay out of the user's process.
package_group(
    name = "offline_formats_users",
    includes = [":analyzer_users"],
    packages = ["//formats/..."],
)

package_group(
    name = "formats_users",
    includes = [":offline_formats_users"],
    packages = ["//recorder/..."],
)

genrule(
    name = "pkg_config",
    srcs = [
        "spur.pc.in",
        "//formats/model:version.h",
    ],
    outs = ["spur.pc"],
    cmd = """version=$$(sed -n 's/.*SPUR_VERSION "\\(.*\\)"/\\1/p' $(location //formats/model:version.h))
             sed "s/@VERSION@/$$version/" $(location spur.pc.in) > $@""",
)

prefix(
    name = "prefix",
    files = dict({
        "bin/spur": "//tools/cli:spur",
        "include/spur/spur.h": "//recorder/include:spur/spur.h",
        "lib/libspur-mpi.so.0": "//recorder/mpi:libspur-mpi.so.0",
        "lib/libspur.so": "//recorder/core:libspur.so.0",
        "lib/libspur.so.0": "//recorder/core:libspur.so.0",
        "lib/pkgconfig/spur.pc": ":spur.pc",
    }.items() + [(
        "lib/libspur-mpi-{}.so".format(mpi),
        "//recorder/mpi:libspur-mpi-{}.so".format(mpi),
    ) for mpi in MPIS]),
    visibility = [
        "//tests:__subpackages__",
        "//tools:__subpackages__",
    ],
)
