"""Counts Google Test's cases in the results that Bazel's build event files name, and lists what did not pass."""
import json
import sys
from collections import Counter
from pathlib import Path
from typing import Any, Iterator
from urllib.parse import unquote, urlparse
from xml.etree import ElementTree

# "passed", "skipped" or "failed", and which case that was and why.
Outcome = tuple[str, str]
MOST_LINES_OF_A_FAILURE = 8


def outcomes_of_program(label: str, result: Any) -> Iterator[Outcome]:
    reports = [output["uri"] for output in result.get("testActionOutput", []) if output["name"] == "test.xml"]
    cases = [case for uri in reports for case in ElementTree.parse(unquote(urlparse(uri).path)).iter("testcase")]
    failed = False
    for case in cases:
        name = f"{case.get('classname')}.{case.get('name')}"
        faults = case.findall("failure") + case.findall("error")
        skip = case.find("skipped")
        if faults:
            failed = True
            lines = faults[0].get("message", "").splitlines()[:MOST_LINES_OF_A_FAILURE]
            yield "failed", "\n    ".join([f"{label} {name}", *lines])
        elif skip is not None:
            yield "skipped", f"{name}: {''.join(skip.get('message', '').strip().splitlines()[-1:])}"
        else:
            yield "passed", name
    # A leak is reported after the last case has passed.
    if result["status"] != "PASSED" and not failed:
        yield "failed", f"{label} after its last case"


def outcomes(path: Path) -> Iterator[Outcome]:
    for event in map(json.loads, path.read_text().splitlines()):
        if "testResult" in event:
            yield from outcomes_of_program(f"{path.name} {event['id']['testResult']['label']}", event["testResult"])
        elif "targetCompleted" in event["id"] and not event.get("completed", {}).get("success"):
            yield "failed", f"{path.name} {event['id']['targetCompleted']['label']} was not built"


def main() -> int:
    found = [outcome for name in sys.argv[1:] for outcome in outcomes(Path(name))]
    # Failures come last, where the end of a long log shows them.
    for wanted in ("skipped", "failed"):
        for kind, text in found:
            if kind == wanted:
                print(f"{kind}: {text}")
    counts = Counter(kind for kind, _ in found)
    skipped = f", {counts['skipped']} skipped" if counts["skipped"] else ""
    print(f"{counts['passed']} passed, {counts['failed']} failed{skipped}")
    return 0 if counts["passed"] and not counts["failed"] else 1


if __name__ == "__main__":
    sys.exit(main())
