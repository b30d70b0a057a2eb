filegroup(
    name = "pages",
    srcs = glob([
        "*.md",
        "docs/*.md",
        "docs/*.png",
    ]),
    visibility = ["//tests:__subpackages__"],
)
