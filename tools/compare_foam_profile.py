"""Holds `spur tree --snapshot N --format json --per-rank` against OpenFOAM's own uniform/profiling of that write time.

Usage: compare_foam_profile.py TREE.json PROFILING...    (one file for each rank, in their order)
"""
import json
import re
import sys
from pathlib import Path
from typing import Any, Dict, Iterator, List, NamedTuple, Tuple

CallPath = Tuple[str, ...]

# Each of the two also times a little of the other. An open section differs by the writing of the fields besides.
SHARE, PER_CALL_S, PER_SECTION_S, WRITING_S = 0.02, 5e-6, 0.01, 0.1


class Section(NamedTuple):
    calls: int
    seconds: float
    is_open: bool


def of_openfoam(path: Path) -> Dict[CallPath, Section]:
    paths: Dict[str, CallPath] = {}
    sections = {}
    entries = [dict(re.findall(r'(\w+)\s+"?(.*?)"?;', block))
               for block in re.findall(r"trigger\d+\s*\{(.*?)\}", path.read_text(), re.DOTALL)]
    for entry in sorted(entries, key=lambda entry: int(entry["id"])):
        name = re.sub(r"^(time\.run\(\)) .*", r"\1", entry["description"])
        paths[entry["id"]] = paths.get(entry.get("parentId", ""), ()) + (name,)
        section = Section(int(entry["calls"]), float(entry["totalTime"]), entry["active"] == "true")
        sections[paths[entry["id"]]] = section
    return sections


def of_spur(node: Dict[str, Any], rank: int, above: CallPath = ()) -> Iterator[Tuple[CallPath, Section]]:
    for child in node["children"]:
        calls, seconds, unfinished = (child[key]["per_rank"][rank] for key in ("count", "time_s", "unfinished"))
        if child["kind"] not in ("mpi", "io") and calls > 0:
            yield above + (child["name"],), Section(calls, seconds, unfinished > 0)
            yield from of_spur(child, rank, above + (child["name"],))


def agree(own: Section, theirs: Section) -> bool:
    allowed_s = SHARE * theirs.seconds + PER_CALL_S * theirs.calls + (WRITING_S if theirs.is_open else PER_SECTION_S)
    return (own.calls, own.is_open) == (theirs.calls, theirs.is_open) and abs(own.seconds - theirs.seconds) <= allowed_s


def main(arguments: List[str]) -> int:
    if len(arguments) < 2:
        print(__doc__, file=sys.stderr)
        return 2
    root = json.loads(Path(arguments[0]).read_text())["root"]
    checked = faults = 0
    for rank, file in enumerate(arguments[1:]):
        own, theirs = dict(of_spur(root, rank)), of_openfoam(Path(file))
        for path in sorted(own.keys() | theirs.keys()):
            checked += 1
            if path not in own or path not in theirs or not agree(own[path], theirs[path]):
                faults += 1
                print(f"rank {rank}, {' > '.join(path)}: spur has {own.get(path)}, OpenFOAM {theirs.get(path)}",
                      file=sys.stderr)
    print(f"{faults} of {checked} sections differ" if faults or not checked else f"all {checked} sections are equal")
    return 1 if faults or not checked else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
