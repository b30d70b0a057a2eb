load("@papi//:found.bzl", has_papi = "FOUND")
load("//tools/manual:commands.bzl", "MANUAL_FILES", "SCHEMA_FILES")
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
        "//docs/examples",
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

exports_files(["prelink.sh"])

# Each pkg-config file, its template, and the MPI that it is for.
PACKAGES = [(name, name, "") for name in [
    "spur",
    "spur-analyze",
    "spur-mpi",
    "spur-static",
]] + [(
    "spur-static-" + mpi,
    "spur-static-mpi",
    mpi,
) for mpi in MPIS]

[genrule(
    name = output + "_filled",
    srcs = [
        template + ".in",
        "//formats/model:version.h",
    ],
    outs = [output],
    cmd = """version=$$(sed -n 's/.*SPUR_VERSION "\\(.*\\)"/\\1/p' $(location //formats/model:version.h))
             sed "s/@VERSION@/$$version/; s/@MPI@/{}/g" $(location {}.in) > $@""".format(mpi, template),
) for output, template, mpi in [(
                                   name + ".pc",
                                   template + ".pc",
                                   mpi,
                               ) for name, template, mpi in PACKAGES] +
                               [(name, name, "") for name in [
                                   "modulefile",
                                   "spur-config-version.cmake",
                               ]]]

FILES = {
    "bin/spur": "//tools/cli:spur",
    "include/spur/analyze.h": "//analyzer/api:spur/analyze.h",
    "include/spur/disabled.h": "//recorder/include:spur/disabled.h",
    "include/spur/spur.f90": "//recorder/include:spur/spur.f90",
    "include/spur/spur.h": "//recorder/include:spur/spur.h",
    "include/spur/spur.hpp": "//recorder/include:spur/spur.hpp",
    "lib/cmake/spur/spur-config-version.cmake": ":spur-config-version.cmake",
    "lib/cmake/spur/spur-config.cmake": ":spur-config.cmake",
    "lib/libspur-analyze.so": "//analyzer/api:libspur-analyze.so.0",
    "lib/libspur-analyze.so.0": "//analyzer/api:libspur-analyze.so.0",
    "lib/libspur-memory.so": "//recorder/sources/memory:libspur-memory.so",
    "lib/libspur-mpi.so": "//recorder/preload:libspur-mpi.so.0",
    "lib/libspur-mpi.so.0": "//recorder/preload:libspur-mpi.so.0",
    "lib/libspur-symbols.so": "//recorder/sources/functions:libspur-symbols.so",
    "lib/libspur.a": "//recorder/static:spur",
    "lib/libspur.so": "//recorder/core:libspur.so.0",
    "lib/libspur.so.0": "//recorder/core:libspur.so.0",
    "lib/spur/python-fallback/spur.py": "//recorder/python:fallback.py",
    "lib/spur/python/spur/__init__.py": "//recorder/python:spur/__init__.py",
    "lib/spur/python/spur/py.typed": "//recorder/python:spur/py.typed",
    "share/spur/installed.BUILD": ":installed.BUILD",
    "share/spur/modulefiles/spur": ":modulefile",
    "share/spur/site/module.tcl": "//tools/site:module.tcl",
    "share/spur/site/task-prolog": "//tools/site:task-prolog",
}

FILES_PER_MPI = {
    "lib/libspur-mpi-{}.a": "//recorder/static:spur-mpi-{}",
    "lib/libspur-mpi-{}.so": "//recorder/sources/mpi:libspur-mpi-{}.so",
    "lib/libspur-workers-{}.so": "//analyzer/table/mpi:libspur-workers-{}.so",
    "lib/spur/{}.link-options": "//recorder/static:{}.link-options",
}

prefix(
    name = "prefix",
    files = dict(
        FILES.items() +
        [(
            path,
            "//tools/manual:" + name,
        ) for path, name in MANUAL_FILES.items() + SCHEMA_FILES.items()] +
        ([("lib/libspur-papi.so", "//recorder/sources/samples:libspur-papi.so")] if has_papi else []) +
        [(
            path.format(mpi),
            source.format(mpi),
        ) for path, source in FILES_PER_MPI.items() for mpi in MPIS] +
        [(
            "lib/pkgconfig/{}.pc".format(name),
            ":{}.pc".format(name),
        ) for name, _, _ in PACKAGES],
    ),
    visibility = [
        "//tests:__subpackages__",
        "//tools:__subpackages__",
    ],
)
