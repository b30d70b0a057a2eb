"""Finds a library that is installed on this machine, so that spur builds offline against a site's own MPI."""

_BUILD = """
package(default_visibility = ["//visibility:public"])

cc_library(
    name = "headers",
    hdrs = glob(["include*/**/*.h", "include*/**/*.hpp"], allow_empty = True),
    defines = {defines},
    includes = {includes},
)

cc_library(
    name = "{name}",
    linkopts = {linkopts},
    deps = [":headers"],
)
"""

def _setting(ctx):
    return "WITH_" + ctx.name.upper()

def _pkg_config(ctx, *options):
    """WITH_NAME=FOLDER says where the library is installed. Others of its name are then not considered."""
    pkg_config = ctx.which("pkg-config")
    if not pkg_config:
        fail("pkg-config is not installed (Debian: pkg-config).")
    folder = ctx.os.environ.get(_setting(ctx), "")
    places = ["{}/{}".format(folder, part) for part in ["lib/pkgconfig", "lib64/pkgconfig", "share/pkgconfig", "."]]
    if folder and not [place for place in places if ctx.path("{}/{}.pc".format(place, ctx.attr.pkg_config)).exists]:
        fail("{} has no lib/pkgconfig/{}.pc. Give the folder in which {} is installed, or the one with that file.".format(
            folder,
            ctx.attr.pkg_config,
            ctx.name,
        ))
    search = ":".join((places if folder else []) + [ctx.os.environ.get("PKG_CONFIG_PATH", "")])
    return ctx.execute([pkg_config, ctx.attr.pkg_config] + list(options), environment = {"PKG_CONFIG_PATH": search})

def _flags(ctx, option):
    result = _pkg_config(ctx, option)
    if result.return_code != 0:
        fail("pkg-config cannot find '{}'. Install it (Debian: {}), or give tools/install --with-{}=FOLDER.\n{}".format(
            ctx.attr.pkg_config,
            ctx.attr.debian_package,
            ctx.name,
            result.stderr,
        ))
    return [flag for flag in result.stdout.strip().split(" ") if flag]

def _system_library(ctx):
    is_unwanted = ctx.attr.feature and ctx.os.environ.get(_setting(ctx)) == "no"
    found = not is_unwanted and (not ctx.attr.feature or _pkg_config(ctx).return_code == 0)
    ctx.file("found.bzl", "FOUND = {}\n".format(bool(found)))
    if not found and not is_unwanted:
        # buildifier: disable=print
        print("pkg-config cannot find '{}' (Debian: {}), so spur is built without {}.".format(
            ctx.attr.pkg_config,
            ctx.attr.debian_package,
            ctx.attr.feature,
        ))
    if not found:
        ctx.file("BUILD", "")
        return
    includes = []
    defines = []
    for flag in _flags(ctx, "--cflags"):
        if flag.startswith("-I"):
            # Bazel refuses absolute include paths, so each folder is linked into the repository.
            includes.append("include{}".format(len(includes)))
            ctx.symlink(flag[2:], includes[-1])
        elif flag.startswith("-D"):
            defines.append(flag[2:])
    linkopts = _flags(ctx, "--libs")
    if ctx.name.endswith(("mpi", "mpich")):
        # An MPI may also list its own network libraries, which are often installed without the files to link them.
        linkopts = [flag for flag in linkopts if not flag.startswith("-l") or "mpi" in flag]
    linkopts += ["-Wl,-rpath," + flag[2:] for flag in linkopts if flag.startswith("-L")]
    ctx.file("BUILD", _BUILD.format(name = ctx.name, defines = defines, includes = includes, linkopts = linkopts))

system_library = repository_rule(
    doc = "Gives @NAME (headers and linking) and @NAME//:headers. A missing library stops the build, unless it serves a `feature`.",
    implementation = _system_library,
    attrs = {
        "debian_package": attr.string(doc = "What to install, for the error message.", mandatory = True),
        "feature": attr.string(doc = "If set, the library is optional, and FOUND in @NAME//:found.bzl tells."),
        "pkg_config": attr.string(doc = "The library's name for pkg-config.", mandatory = True),
    },
    environ = ["PKG_CONFIG_PATH", "SYSTEM_LIBRARIES_CHECKSUM"] +
              ["WITH_" + name for name in ["DW", "JANSSON", "MPICH", "OPENMPI", "OTF2", "PAPI", "ZSTD"]],
    local = True,
)
