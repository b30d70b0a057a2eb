"""What is generated, by its place in the installation. Bazel must know the names, and the generators check them."""

_WITH_JSON = ["explain", "predict", "summary", "tree", "waits", "io", "placement", "samples", "steps", "diff", "scaling", "info", "check", "dump"]

_COMMANDS = _WITH_JSON + ["record", "report", "watch", "seal", "export", "view", "doctor"]

MANUAL_FILES = dict(
    [("share/man/man1/" + page, page) for page in ["spur.1"] + ["spur-{}.1".format(name) for name in _COMMANDS]] + [
        ("share/bash-completion/completions/spur", "spur.bash"),
        ("share/zsh/site-functions/_spur", "spur.zsh"),
    ],
)

SCHEMA_FILES = {"share/spur/schemas/{}.json".format(name): name + ".json" for name in _WITH_JSON}
