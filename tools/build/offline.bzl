"""Stands in for the repositories that Bazel would download, by forwarding to its built-in rules."""

def _forwarders(rules):
    return "".join(["def {0}(**kwargs):\n    native.{0}(**kwargs)\n".format(rule) for rule in rules])

_REPOSITORIES = {
    # Only Bazel 7 asks for this one and for rules_python.
    "bazel_skylib": {
        "BUILD": "",
        "bzl_library.bzl": "def bzl_library(**kwargs):\n    pass\n",
    },
    "remote_coverage_tools": {
        "BUILD": "".join([
            "filegroup(name = '{}', visibility = ['//visibility:public'])\n".format(target)
            for target in ["coverage_report_generator", "lcov_merger"]
        ]),
    },
    "rules_cc": {
        "cc/BUILD": "",
        "cc/defs.bzl": _forwarders(["cc_binary", "cc_import", "cc_library", "cc_test", "cc_toolchain", "cc_toolchain_suite"]),
    },
    "rules_java": {
        "java/BUILD": "",
        "java/defs.bzl": _forwarders(["java_binary", "java_import", "java_library", "java_runtime", "java_test", "java_toolchain"]),
    },
    "rules_python": {
        "python/BUILD": "",
        "python/defs.bzl": _forwarders(["py_binary", "py_library", "py_test"]),
    },
}

def _stand_in(ctx):
    for path, text in ctx.attr.files.items():
        ctx.file(path, text)

_stand_in_repository = repository_rule(implementation = _stand_in, attrs = {"files": attr.string_dict()})

# buildifier: disable=unnamed-macro
def offline_repositories():
    for name, files in _REPOSITORIES.items():
        _stand_in_repository(name = name, files = files)
