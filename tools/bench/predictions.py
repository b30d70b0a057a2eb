"""Holds the first finding of `spur explain` against a planted problem, and its saving against that of the real fix."""
import json
import shlex
import statistics
from pathlib import Path
from typing import Any, Dict, Iterator, List, NamedTuple, Optional

from common import REPEATS, run, source

TOLERANCE = 0.15
EXAMPLES = Path(source("../../docs/examples")).resolve()


class Case(NamedTuple):
    title: str
    kind: str
    function: Optional[str]
    planted: List[str]
    mended: List[str]


def planted_cases() -> Iterator[Case]:
    for case in json.loads(Path(source("planted/cases.json")).read_text()):
        run("bash", "-c", case["build"], environment={"PLANTED": source("planted")})
        yield Case(case["title"], case["kind"], case["function"], shlex.split(case["run"]),
                   shlex.split(case.get("mended", case["run"] + " mended")))


def build_example(name: str, fault: str, fix: str) -> None:
    """Makes the programs NAME and NAME_mended."""
    text = (EXAMPLES / f"{name}.c").read_text()
    if fault not in text:
        raise ValueError(f"{name}.c has no {fault!r}")
    for program, form in ((name, text), (f"{name}_mended", text.replace(fault, fix))):
        Path(f"{program}.c").write_text(form)
        run("mpicc", "-O2", "-g", "-fopenmp", f"{program}.c", "-lm", "-o", program)


def real_cases() -> Iterator[Case]:
    build_example("particles", "rank == 0 ? 3 * PARTICLES : PARTICLES", "2 * PARTICLES")
    yield Case("particles.c, and with even parts", "imbalance", "push_particles", ["mpirun", "-np", "2", "./particles"],
               ["mpirun", "-np", "2", "./particles_mended"])
    build_example("triangle", "#pragma omp for", "#pragma omp for schedule(dynamic, 16)")
    yield Case("triangle.c, and with a dynamic schedule", "imbalance", "pull_on",
               ["env", "OMP_NUM_THREADS=2", "./triangle"], ["env", "OMP_NUM_THREADS=2", "./triangle_mended"])
    slab = (EXAMPLES / "in.slab").read_text().replace("run 200", "run 600")
    Path("in.slab").write_text(slab)
    Path("in.balanced").write_text(slab.replace("run 600", "balance 1.0 shift x 20 1.0\nrun 600"))
    lammps = ["mpirun", "-np", "2", "lmp", "-in"]
    yield Case("LAMMPS slab, and after `balance`", "imbalance", "PairLJCut::compute", [*lammps, "in.slab"],
               [*lammps, "in.balanced"])


def explain(command: List[str]) -> Dict[str, Any]:
    run("spur", "record", "--force", "-o", "scratch", "--", *command)
    return dict(json.loads(run("spur", "explain", "scratch", "--format", "json")))


def is_planted(case: Case, explanation: Dict[str, Any]) -> bool:
    first: Dict[str, Any] = next(iter(explanation["findings"]), {})
    return first.get("kind") == case.kind and (case.function or "") in first.get("code", {}).get("function", "")


def accuracy() -> None:
    """Both forms are recorded, so that neither has a cost that the other lacks."""
    print(f"\nPredicted and measured savings (wall time, medians of {REPEATS} alternating pairs of runs)")
    print(f"  {'':<42}{'first finding':<14}{'right':>6}{'run':>9}{'predicted':>11}{'measured':>10}{'off by':>8}")
    for case in (*planted_cases(), *real_cases()):
        pairs = [(explain(case.planted), explain(case.mended)) for _ in range(REPEATS)]
        right = [before["findings"][0]["saving_s"] for before, _ in pairs if is_planted(case, before)]
        predicted_s = statistics.median(right or [0])
        run_s, mended_s = (statistics.median(each["time_s"] for each in form) for form in zip(*pairs))
        error = predicted_s / (run_s - mended_s) - 1
        verdict = "met" if len(right) == REPEATS and abs(error) <= TOLERANCE else "missed"
        print(f"  {case.title:<42}{case.kind:<14}{len(right):>4}/{REPEATS}{run_s:>7.2f} s{predicted_s:>9.3f} s"
              f"{run_s - mended_s:>8.3f} s{error:>+8.1%}  {verdict}", flush=True)
