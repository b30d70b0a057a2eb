exports_files(
    [
        "check-petsc",
        "compare_petsc_log.py",
    ],
    visibility = ["//tests:__subpackages__"],
)
