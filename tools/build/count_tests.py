"""Counts Google Test's cases in the results that Bazel's build event files name, and prints the closing line."""
import json
import sys
from collections import Counter
from pathlib import Path
from typing import Any, Iterator
from urllib.parse import unquote, urlparse
from xml.etree import ElementTree


def outcomes_of_program(result: Any) -> Iterator[str]:
    reports = [output["uri"] for output in result.get("testActionOutput", []) if output["name"] == "test.xml"]
    cases = [case for uri in reports for case in ElementTree.parse(unquote(urlparse(uri).path)).iter("testcase")]
    failed = False
    for case in cases:
        skip = case.find("skipped")
        if case.find("failure") is not None or case.find("error") is not None:
            failed = True
            yield "failed"
        elif skip is not None:
            reason = skip.get("message", "").strip().splitlines()[-1:]
            print(f"skipped: {case.get('classname')}.{case.get('name')}: {''.join(reason)}")
            yield "skipped"
        else:
            yield "passed"
    # A leak is reported after the last case has passed.
    if result["status"] != "PASSED" and not failed:
        yield "failed"


def outcomes(path: Path) -> Iterator[str]:
    for event in map(json.loads, path.read_text().splitlines()):
        if "testResult" in event:
            yield from outcomes_of_program(event["testResult"])
        elif "targetCompleted" in event["id"] and not event.get("completed", {}).get("success"):
            print(f"not built: {event['id']['targetCompleted']['label']}")
            yield "failed"


def main() -> int:
    counts = Counter(outcome for name in sys.argv[1:] for outcome in outcomes(Path(name)))
    skipped = f", {counts['skipped']} skipped" if counts["skipped"] else ""
    print(f"{counts['passed']} passed, {counts['failed']} failed{skipped}")
    return 0 if counts["passed"] and not counts["failed"] else 1


if __name__ == "__main__":
    sys.exit(main())
