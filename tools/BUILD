exports_files(
    [
        "check-petsc",
        "compare_foam_profile.py",
        "compare_petsc_log.py",
    ],
    visibility = ["//tests:__subpackages__"],
)

filegroup(
    name = "scripts",
    srcs = glob(
        ["*"],
        exclude = ["BUILD"],
    ),
    visibility = ["//tests:__subpackages__"],
)
