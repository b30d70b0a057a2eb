#!/usr/bin/env python3
"""compare_petsc_log.py LOG SUMMARY: holds PETSc's `-log_view :LOG:ascii_csv` against spur's JSON with --per-rank.

Counts must be equal to the six digits that PETSc prints. The two read their clocks one after the other, so a row's time
may differ by 1%, plus 2 microseconds a call, plus 50 for a page fault. A rank can also lose its core between the two
readings, so one row in twenty may differ by more.
"""
import csv
import json
import sys
from pathlib import Path
from typing import Any, Dict, Iterator, List, Tuple

Row = Dict[str, Any]

COUNTS = {"Count": "count", "FLOP": "flops", "Num Messages": "petsc_messages",
          "Message Length": "petsc_message_bytes", "Num Reductions": "petsc_reductions",
          **{f"dof{i}": f"dof{i}" for i in range(8)}, **{f"e{i}": f"error{i}" for i in range(8)}}
STAGE = "summary"
UNSET = -1
DIGITS = 1e-5
TIME_SHARE, TIME_PER_CALL_S, TIME_PER_ROW_S, STRAYS = 0.01, 2e-6, 50e-6, 0.05


def spur_rows(summary: Row) -> Iterator[Tuple[Tuple[str, str], Row]]:
    for stage in summary["stages"]:
        yield (stage["name"], STAGE), {**stage, "time_s": stage["petsc_time_s"]}
        for event in stage["events"]:
            if event["kind"] not in ("mpi", "openmp", "pthread", "io"):
                yield (stage["name"], event["name"]), event


def value(row: Row, key: str, rank: int) -> float:
    return float(row[key]["per_rank"][rank]) if key in row else 0


def unequal(line: Row, row: Row, rank: int) -> Iterator[str]:
    for column, key in COUNTS.items():
        # PETSc gives every stage a count of 1, however often it was pushed.
        if not line.get(column) or (column == "Count" and line["Event Name"] == STAGE):
            continue
        wanted, found = float(line[column]), value(row, key, rank)
        if abs(wanted - found) > DIGITS * abs(wanted) and (wanted, found) != (UNSET, 0):
            yield f"{column} is {wanted:g} in PETSc's log and {found:g} in spur's"


def main() -> int:
    log, summary = map(Path, sys.argv[1:])
    rows = dict(spur_rows(json.loads(summary.read_text())))
    unseen = set(rows)
    faults: List[str] = []
    strays: List[str] = []
    compared = 0
    for line in csv.DictReader(log.read_text().splitlines()):
        key, rank = (line["Stage Name"], line["Event Name"]), int(line["Rank"])
        row = rows.get(key, {})
        unseen.discard(key)
        where = f"{key[0]} / {key[1]} on rank {rank}"
        faults += [f"{where}: {fault}" for fault in unequal(line, row, rank)]
        wanted_s, found_s, calls = float(line["Time"]), value(row, "time_s", rank), float(line["Count"])
        compared += calls > 0
        if abs(wanted_s - found_s) > TIME_SHARE * wanted_s + TIME_PER_CALL_S * calls + TIME_PER_ROW_S:
            strays.append(f"{where}: {wanted_s:g} s in PETSc's log and {found_s:g} s in spur's")
    faults += [f"{stage} / {event} is only in spur's" for stage, event in sorted(unseen)]
    faults += strays if len(strays) > STRAYS * compared else []
    print("\n".join(faults) or f"{compared} rows are equal, and {compared - len(strays)} of them agree in time")
    return 1 if faults or not compared else 0


if __name__ == "__main__":
    sys.exit(main())
