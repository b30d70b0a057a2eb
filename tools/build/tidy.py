"""Runs clang-tidy on the sources of a compilation database, or on some of them: tidy.py DATABASE CACHE [SOURCE...]

A source is left out if it was clean before with the same headers, flags, checks and clang-tidy. Most of the time
for a test goes to the headers of Google Test and JSON, so a folder's tests are first tried as one file.
"""
import functools
import hashlib
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

CONFIG = Path(".clang-tidy").absolute()
KEPT_S = 30 * 24 * 3600
INCLUDES = re.compile(r'(?:(?:[/ #}].*|extern "C" {)?\n)*#include.*\n(?:}\n)?')


class Source(NamedTuple):
    directory: Path
    name: str
    flags: tuple[str, ...]
    mark: Path  # exists if it is known to be clean


@functools.cache
def digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def describe(command: Any, cache: Path, version: str) -> Source:
    compiler, *words = command["arguments"]
    flags = tuple(word for before, word in zip([""] + words, words)
                  if not {before, word} & {"-c", "-o", "-MF"} and not word.startswith(("-MD", "-frandom-seed")))
    directory, name = Path(command["directory"]), command["file"]
    rule = subprocess.check_output([compiler, *flags, "-M", name], cwd=directory, text=True)
    inputs = [directory / word for word in rule.split()[1:] if word != "\\"] + [CONFIG, Path(__file__)]
    key = repr([version, name, flags, [digest(path) for path in inputs]])
    return Source(directory, name, flags, cache / hashlib.sha256(key.encode()).hexdigest())


def findings(source: Source, path: str) -> str:
    # The path-sensitive checks take minutes on Google Test's macros, so tests get all checks but those.
    fewer = ["--checks=-clang-analyzer-*"] if source.name.startswith("tests/") else []
    done = subprocess.run(["clang-tidy", "--quiet", f"--config-file={CONFIG}", *fewer, path, "--", *source.flags],
                          cwd=source.directory, capture_output=True, text=True, check=False)
    return f"{done.stdout}{done.stderr}clang-tidy finds fault with {source.name}\n" if done.returncode else ""


def joined(sources: list[Source]) -> str:
    """All that they include, and then each in a namespace. Their text is copied, as some checks skip included files."""
    includes: list[str] = []
    bodies = ""
    for number, source in enumerate(sources):
        text = (source.directory / source.name).read_text()
        end = match.end() if (match := INCLUDES.match(text)) else 0
        lines = text[:end].splitlines(keepends=True)
        includes += [line for line in lines
                     if not line.startswith("#include") or line not in includes or lines.count(line) > 1]
        bodies += f"namespace test{number} {{\n{text[end:]}}}\n"
    return "".join(includes) + bodies


def check(sources: list[Source]) -> bool:
    are_clean = False
    if len(sources) > 1:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "joined.cc")
            path.write_text(joined(sources))
            are_clean = not findings(sources[0], str(path))
        if not are_clean:
            print(f"clang-tidy: taking {sources[0].name} and {len(sources) - 1} more one by one", flush=True)
    for source in sources:
        found = "" if are_clean else findings(source, source.name)
        print(found, end="", flush=True)
        if not found:
            source.mark.touch()
    return all(source.mark.exists() for source in sources)


def main() -> int:
    database, cache, wanted = Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:]
    cache.mkdir(parents=True, exist_ok=True)
    for mark in cache.iterdir():
        if mark.stat().st_mtime < time.time() - KEPT_S:
            mark.unlink(missing_ok=True)
    version = subprocess.check_output(["clang-tidy", "--version"], text=True)
    commands = [command for command in json.loads(database.read_text())
                if not command["file"].startswith("bazel-out/") and (not wanted or command["file"] in wanted)]
    groups = defaultdict(list)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for source in pool.map(lambda command: describe(command, cache, version), commands):
            if not source.mark.exists():
                group = os.path.dirname(source.name) if source.name.endswith("_test.cc") else source.name
                groups[group, source.flags].append(source)
        results = list(pool.map(check, sorted(groups.values(), key=len, reverse=True)))
    print(f"clang-tidy: checked {sum(map(len, groups.values()))} of {len(commands)} sources; the rest are unchanged")
    return 0 if commands and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
