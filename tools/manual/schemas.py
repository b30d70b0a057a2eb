"""Writes the JSON Schemas of `--format json`: schemas.py HEADER... COMMAND.json...

The keys of quantities, measures, patterns and factors come from the tables in those headers. Objects stay open, since a
later spur may add keys; the tests close them, so that no key goes undescribed.
"""
import json
import re
import sys
from pathlib import Path
from typing import Any, Dict, List

Schema = Dict[str, Any]

TEXT: Schema = {"type": "string"}
TEXT_OR_NULL: Schema = {"type": ["string", "null"]}
WHOLE: Schema = {"type": "integer"}
WHOLE_OR_NULL: Schema = {"type": ["integer", "null"]}
NUMBER: Schema = {"type": ["number", "null"]}  # null where it is not defined, as for a ratio to 0
BOOLEAN: Schema = {"type": "boolean"}
STAT: Schema = {"$ref": "#/$defs/statistic"}


def table(name: str) -> List[List[str]]:
    """The arguments of each X of that list, without the first."""
    text = "".join(Path(path).read_text() for path in sys.argv[1:] if path.endswith(".h"))
    (body,) = re.findall(rf"#define {name}\(X\)(.*?)\n\n", text, re.DOTALL)
    return [list(row) for row in re.findall(r'X\(\w+, "(\w+)", (\w*)', body)]


def keys(names: str, schema: Schema) -> Dict[str, Schema]:
    return dict.fromkeys(names.split(), schema)


def record(*parts: Dict[str, Schema], **more: Any) -> Schema:
    """A key that ends in a question mark is optional."""
    merged = {key: schema for part in parts for key, schema in part.items()}
    return {"type": "object", "properties": {key.rstrip("?"): schema for key, schema in merged.items()},
            "required": [key for key in merged if not key.endswith("?")], **more}


def many(schema: Schema) -> Schema:
    return {"type": "array", "items": schema}


def by_name(schema: Schema) -> Schema:
    return {"type": "object", "additionalProperties": schema}


def row(use: str, below: Dict[str, Schema]) -> Schema:
    """Counters that spur knows by name, such as gpu_flops, are further statistics."""
    return record(
        keys("name kind", TEXT), {key: STAT for key, _ in table("QUANTITIES")},
        {key + "?" * (where == "WITH_CYCLES"): NUMBER for key, where in table("MEASURES")
         if where in (use, "IN_BOTH", "WITH_CYCLES")},
        keys("hidden? id?", WHOLE), keys("visible? active?", BOOLEAN), {"counters?": by_name(STAT)}, below,
        {"call_noise_s?": NUMBER}, additionalProperties=STAT)


def matching() -> Dict[str, Schema]:
    return {"messages": record(keys("matched unmatched_sends unmatched_recvs clock_violations", WHOLE))}


def patterns() -> Dict[str, Schema]:
    return {"patterns": record({f"{key}_s": STAT for key, _ in table("PATTERNS")})}


def summary() -> Schema:
    rows = {"total": {"$ref": "#/$defs/row"}, "stages": many({"$ref": "#/$defs/stage"})}
    return document(
        keys("duration_s elapsed_s percentile_relative_error", NUMBER), matching(), patterns(), rows,
        {"threads": WHOLE, "throttled": many(record({"name": TEXT, "calls": WHOLE})), "counter_units": by_name(TEXT),
         "devices?": record(rows), "helpers?": record({"processes": WHOLE, "elapsed_s": NUMBER}, rows)},
        {"step_count?": WHOLE, "mpi_job?": BOOLEAN},
        row=row("IN_TABLE", {}), stage=row("IN_TABLE", {"events": many({"$ref": "#/$defs/row"})}))


def tree() -> Schema:
    root = {"root": {"$ref": "#/$defs/node"}}
    return document(keys("elapsed_s percentile_relative_error", NUMBER), root,
                    {"counter_units": by_name(TEXT), "devices?": record(root),
                     "helpers?": record({"processes": WHOLE, "elapsed_s": NUMBER}, root)},
                    {"step_count?": WHOLE, "mpi_job?": BOOLEAN},
                    node=row("IN_TREE", {"children": many(root["root"])}))


def waits() -> Schema:
    entry = {"path": many(TEXT), "hidden?": WHOLE}
    ranks = many(WHOLE)
    volume = keys("messages bytes", WHOLE)
    efficiency = {"efficiency": record({key: NUMBER for key, _ in table("FACTORS")},
                                       keys("time_s instant_network_s useful_mean_s useful_max_s", NUMBER))}
    awaited = record({"ranks": ranks, "kind": TEXT, "partner_missing": BOOLEAN, "communicator": TEXT_OR_NULL,
                      "operation?": TEXT_OR_NULL, "among_neighbours?": BOOLEAN, "number?": WHOLE,
                      "never_arrived?": ranks}, keys("peer? tag?", WHOLE_OR_NULL))
    return document(
        keys("time_s sync_s unexplained_s largest_violation_s", NUMBER), matching(), patterns(), efficiency, {
            "sentences": many(TEXT),
            "waits": many(record(entry, {"pattern": TEXT_OR_NULL,
                                         "time_s": {"anyOf": [STAT, record({"sum": NUMBER})]}})),
            "causes": many(record(entry, {"rank": WHOLE_OR_NULL}, keys("cost_s ratio_to_mean", NUMBER))),
            "critical_path": record({"length_s": NUMBER, "paths": many(
                record(entry, keys("time_s imbalance_s", NUMBER), {"max_rank": WHOLE_OR_NULL}))}),
            "stages": many(record({"name": TEXT}, efficiency)),
            "unmatched_collectives": WHOLE,
            "collective_bytes": STAT,
            "matrix": many(record(keys("from to", WHOLE_OR_NULL), {"hidden?": WHOLE}, volume)),
            "sizes": many(record(keys("min_bytes max_bytes", WHOLE), volume)),
            "endings": many(record({"ranks": ranks, "state": TEXT, "path": many(TEXT), "waits_for": many(awaited)},
                                   keys("main_thread blocked", BOOLEAN), keys("shortest_s longest_s", NUMBER))),
            "holding_up": ranks,
            "deadlocks": many(ranks)})


def samples() -> Schema:
    def lists(count: Schema) -> Dict[str, Schema]:
        figures = {**keys("samples inclusive_samples", count),
                   **keys("percent inclusive_percent cpu_s inclusive_cpu_s flops? cycles? flops_per_cycle?", NUMBER)}
        names = {"name": TEXT, "object": TEXT, "inlined": BOOLEAN, "depth?": WHOLE, "file?": TEXT_OR_NULL,
                 "line?": WHOLE_OR_NULL}
        return {"total": record(figures), **keys("functions? lines? tree? callers?", many(record(names, figures)))}

    return document(keys("achieved_hz process_cpu_s", NUMBER), lists(STAT), {
        "in": TEXT_OR_NULL, "lost": WHOLE, "sources": many(record({"name": TEXT}, keys("period_ns? period?", WHOLE))),
        "threads?": many(record({"rank": WHOLE, "thread": TEXT}, lists(WHOLE)))})


def steps() -> Schema:
    drift = keys("mean_s early_s late_s drift_percent", NUMBER)
    step = record(keys("step slowest_rank", WHOLE), keys("begin_s time_s slowest_s mpi_s other_s", NUMBER),
                  {"open": BOOLEAN}, keys("self_s calls", many(NUMBER)))
    return document(drift, {"events": many(record({"name": TEXT}, drift)), "steps": many(step)})


def diff() -> Schema:
    figures = keys("time_s self_s count flops compute_s comm_s sync_s mpi_other_s slowest_s throttled "
                   "bytes_sent collective_bytes",
                   record(keys("old new change percent", NUMBER)))
    change = {"$ref": "#/$defs/change"}
    side = record({"path": TEXT, "command": TEXT_OR_NULL, "ranks": WHOLE, "elapsed_s": NUMBER, "complete": BOOLEAN,
                   "failure": TEXT_OR_NULL, "helpers?": record({"processes": WHOLE, "elapsed_s": NUMBER})})
    return document(keys("old new", side), keys("total? root?", change), keys("stages? events?", many(change)),
                    {"elapsed_percent": NUMBER},
                    change=record(keys("name kind stage? status", TEXT), figures,
                                  keys("noise_s speedup efficiency", NUMBER),
                                  {"within_noise": BOOLEAN, "children?": many(change)}))


def info() -> Schema:
    location = record(keys("name kind", TEXT), keys("host program", TEXT_OR_NULL),
                      {"rank": WHOLE_OR_NULL, "records": WHOLE})
    return document(
        keys("creator started", TEXT_OR_NULL), keys("locations records bytes ticks_per_s", WHOLE), matching(),
        keys("duration_s longest_flush_s resolution_s record_cost_s overhead_s overhead_percent", NUMBER),
        {"format": TEXT, "flush_s": STAT, "hosts": many(TEXT), "records_by_kind": by_name(WHOLE),
         "ended": many(record({"how": TEXT, "ranks": many(WHOLE)}, keys("signal? status?", WHOLE))),
         "location_list?": many(location)})


def check() -> Schema:
    problem = record({"code": TEXT, "time_s": NUMBER}, keys("file message", TEXT_OR_NULL),
                     keys("rank thread", WHOLE_OR_NULL))
    return document({"problem_count": WHOLE, "problems": many(problem), "unlisted": by_name(WHOLE)})


def dump() -> Schema:
    return document({"records": many(record(
        keys("rank thread peer? root? tag? bytes? received? req?", WHOLE), keys("time_s value?", NUMBER),
        keys("kind name? op? comm? window? file? mode? of?", TEXT)))})


def document(*parts: Dict[str, Schema], **definitions: Schema) -> Schema:
    selection = record(keys("of_ranks first_step? last_step? snapshot?", WHOLE), {"ranks": many(WHOLE)},
                       keys("stage callers", TEXT_OR_NULL), keys("from_s to_s", NUMBER))
    common = {"schema": TEXT, "ranks": WHOLE, "complete": BOOLEAN, "command?": TEXT_OR_NULL, "selection?": selection,
              "failure?": TEXT_OR_NULL, "helper_ranks?": many(WHOLE),
              "warnings": many(record(keys("code message side?", TEXT)))}
    statistic = record(keys("min max mean sum max_rank", NUMBER), {"per_rank?": many(NUMBER)},
                       description="Over all selected ranks, absent ones as 0. per_rank needs --per-rank.")
    return record(common, *parts, **{"$defs": {"statistic": statistic, **definitions}})


def main() -> None:
    makers = {maker.__name__: maker for maker in (summary, tree, waits, samples, steps, diff, info, check, dump)}
    for path in (Path(name) for name in sys.argv[1:] if name.endswith(".json")):
        schema = makers[path.stem]()
        schema["properties"]["schema"] = {"const": f"spur.{path.stem}/1"}
        head = {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": f"spur {path.stem} --format json",
                "description": "Keys carry their units. A number that is not defined is null. See metrics.md."}
        path.write_text(json.dumps({**head, **schema}, indent=1) + "\n")


if __name__ == "__main__":
    main()
