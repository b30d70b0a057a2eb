"""Rules for the archive libraries that users link into their own programs."""

# Built into Bazel 4 to 7. The stand-in for rules_cc does not have them.
_CcInfo = CcInfo  # buildifier: disable=native-cc-info
_cc_common = cc_common  # buildifier: disable=native-cc-common

_TOOLCHAIN = attr.label(default = "@bazel_tools//tools/cpp:current_cc_toolchain")

def _archive_library(ctx):
    toolchain = ctx.attr._toolchain[_cc_common.CcToolchainInfo]
    linking = _cc_common.merge_cc_infos(cc_infos = [dep[_CcInfo] for dep in ctx.attr.deps]).linking_context
    parts = [
        library.pic_static_library or library.static_library
        for linker_input in linking.linker_inputs.to_list()
        for library in linker_input.libraries
    ]
    archive = ctx.actions.declare_file("lib{}.a".format(ctx.label.name))
    ctx.actions.run(
        executable = ctx.executable._prelink,
        arguments = [archive.path] + [part.path for part in parts],
        inputs = depset(parts, transitive = [toolchain.all_files]),
        outputs = [archive],
        use_default_shell_env = True,
        mnemonic = "Prelink",
    )
    return [DefaultInfo(files = depset([archive]))]

archive_library = rule(
    doc = "libNAME.a, holding `deps` and all that they use of spur as one object. prelink.sh says which names it shows.",
    implementation = _archive_library,
    attrs = {
        "deps": attr.label_list(providers = [_CcInfo]),
        "_prelink": attr.label(default = ":prelink.sh", allow_single_file = True, executable = True, cfg = "exec"),
        "_toolchain": _TOOLCHAIN,
    },
)

def _preprocessed(ctx):
    toolchain = ctx.attr._toolchain[_cc_common.CcToolchainInfo]
    context = ctx.attr.library[_CcInfo].compilation_context
    folders = depset(transitive = [context.quote_includes, context.includes, context.system_includes])
    output = ctx.actions.declare_file(ctx.label.name + ".i")
    arguments = ctx.actions.args()
    arguments.add_all(["-E", "-P", "-D_GNU_SOURCE", ctx.file.src, "-o", output])
    arguments.add_all(folders, before_each = "-I")
    arguments.add_all(context.defines, before_each = "-D")
    ctx.actions.run(
        executable = toolchain.compiler_executable,
        arguments = [arguments],
        inputs = depset([ctx.file.src], transitive = [context.headers, toolchain.all_files]),
        outputs = [output],
        use_default_shell_env = True,
        mnemonic = "Preprocess",
    )
    return [DefaultInfo(files = depset([output]))]

preprocessed = rule(
    doc = "The C file `src` as the compiler sees it, with the headers of `library`.",
    implementation = _preprocessed,
    attrs = {
        "library": attr.label(providers = [_CcInfo]),
        "src": attr.label(allow_single_file = True),
        "_toolchain": _TOOLCHAIN,
    },
)
