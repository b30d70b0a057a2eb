"""Turns the JSON of `bazel aquery` on stdin into a compilation database on stdout: compile_commands.py EXECROOT."""
import json
import sys
from typing import Any, Dict

GCC_ONLY = {"-fno-canonical-system-headers", "-Wunused-but-set-parameter", "-Wno-free-nonheap-object"}


def main() -> None:
    commands: Dict[str, Any] = {}
    for action in json.load(sys.stdin)["actions"]:
        arguments = [word for word in action["arguments"] if word not in GCC_ONLY]
        source = arguments[arguments.index("-c") + 1]
        commands.setdefault(source, {"directory": sys.argv[1], "file": source, "arguments": arguments})
    json.dump(list(commands.values()), sys.stdout, indent=1)


if __name__ == "__main__":
    main()
