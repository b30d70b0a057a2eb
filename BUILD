filegroup(
    name = "pages",
    srcs = glob([
        "*.md",
        "docs/*.md",
        "docs/*.png",
    ]),
    visibility = ["//tests:__subpackages__"],
)

exports_files(
    [".ci/run"],
    visibility = ["//tests:__subpackages__"],
)
