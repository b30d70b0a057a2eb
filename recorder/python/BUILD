exports_files(
    [
        "fallback.py",
        "spur/__init__.py",
        "spur/py.typed",
    ],
    visibility = ["//tools/build:recorder_users"],
)
