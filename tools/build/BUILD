# The layers: tools -> analyzer -> formats <- recorder. Each group lists who may use a layer; tests may use all.

package_group(
    name = "recorder_users",
    packages = [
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
