exports_files(
    [
        "module.tcl",
        "task-prolog",
    ],
    visibility = ["//tools/build:__pkg__"],
)
