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

def _flags(ctx, option):
    pkg_config = ctx.which("pkg-config")
    if not pkg_config:
        fail("pkg-config is not installed (Debian: pkg-config).")
    result = ctx.execute([pkg_config, option, ctx.attr.pkg_config])
    if result.return_code != 0:
        fail("pkg-config cannot find '{}'. Install it (Debian: {}), or add its folder to PKG_CONFIG_PATH.\n{}".format(
            ctx.attr.pkg_config,
            ctx.attr.debian_package,
            result.stderr,
        ))
    return [flag for flag in result.stdout.strip().split(" ") if flag]

def _system_library(ctx):
    pkg_config = ctx.which("pkg-config")
    found = not ctx.attr.feature or (pkg_config and ctx.execute([pkg_config, ctx.attr.pkg_config]).return_code == 0)
    ctx.file("found.bzl", "FOUND = {}\n".format(bool(found)))
    if not found:
        # buildifier: disable=print
        print("pkg-config cannot find '{}' (Debian: {}), so spur is built without {}.".format(
            ctx.attr.pkg_config,
            ctx.attr.debian_package,
            ctx.attr.feature,
        ))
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
    environ = ["PKG_CONFIG_PATH", "SYSTEM_LIBRARIES_CHECKSUM"],
    local = True,
)
