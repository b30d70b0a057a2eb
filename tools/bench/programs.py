"""What the default recording costs real programs, and whether its estimates agree with their own timers."""
import json
import os
import re
import statistics
from pathlib import Path
from typing import Any, Dict, Iterator, List, NamedTuple, Optional

from common import RECORD, REPEATS, STEPS, against, info, lammps_input, run, show, source

EX19 = "/usr/share/petsc/3.18/share/petsc/examples/src/snes/tutorials/ex19.c"
TWO_RANKS = ["mpirun", "-np", "2"]
WATCHING_HZ = 2003
ROUTINES = ("c_bands", "cegterg", "h_psi", "vloc_psi", "sum_band", "wfcinit")


class Program(NamedTuple):
    title: str
    launcher: List[str]
    command: List[str]


def espresso() -> Optional[Program]:
    """Debian's build is stripped."""
    folder = os.environ.get("ESPRESSO")
    if not folder:
        print("  Quantum ESPRESSO is left out: it needs micromamba and x86-64")
        return None
    return Program("Quantum ESPRESSO", [f"{folder}/bin/mpirun", "-np", "2"],
                   [f"{folder}/bin/pw.x", "-in", source("silicon.in")])


def gromacs() -> Program:
    run("gmx", "solvate", "-cs", "spc216", "-box", "4", "-o", "water.gro")
    molecules = int(Path("water.gro").read_text().splitlines()[1]) // 3
    Path("water.top").write_text('#include "oplsaa.ff/forcefield.itp"\n#include "oplsaa.ff/spce.itp"\n'
                                 f"[ system ]\nwater\n[ molecules ]\nSOL {molecules}\n")
    Path("water.mdp").write_text("nsteps = 2000\ndt = 0.001\ncoulombtype = PME\n")
    run("gmx", "grompp", "-f", "water.mdp", "-c", "water.gro", "-p", "water.top", "-o", "water.tpr", "-maxwarn", "1")
    return Program("GROMACS, 2 threads", ["mpirun", "-np", "1", "--bind-to", "none"],
                   "env OMP_NUM_THREADS=2 gmx_mpi -nobackup mdrun -s water.tpr".split())


def threaded_lammps() -> Optional[Program]:
    """Debian's build has no OpenMP."""
    folder = os.environ.get("THREADED_LAMMPS")
    if not folder:
        print("  LAMMPS with OpenMP is left out: it needs micromamba and x86-64")
        return None
    return Program("LAMMPS melt, 2 threads", [], ["env", "OMP_NUM_THREADS=2", f"{folder}/bin/lmp", "-sf", "omp",
                                                  *lammps_input(STEPS)[1:]])


def programs() -> Iterator[Program]:
    yield Program("LAMMPS melt", TWO_RANKS, lammps_input(STEPS))
    run("mpicc", "-O2", EX19, *run("pkg-config", "--cflags", "--libs", "petsc").split(), "-lm", "-o", "ex19")
    yield Program("PETSc ex19", TWO_RANKS, "./ex19 -da_refine 7 -pc_type mg".split())
    yield gromacs()
    yield from filter(None, (threaded_lammps(), espresso()))


def shares_by_perf(program: Program) -> Dict[str, float]:
    """In percent of all samples of the ranks. The launcher's are left out."""
    run("perf", "record", "-qo", "perf.data", "-e", "cpu-clock", "-F", str(WATCHING_HZ),
        *RECORD, *program.launcher, *program.command)
    counts = {"all": 0, "helper": 0, "calls": 0}
    for line in run("perf", "report", "-qni", "perf.data", "--sort", "comm,dso", "-t", "\t").splitlines():
        fields = [field.strip() for field in line.split("\t")]
        if len(fields) == 4 and fields[2] not in ("mpirun", "prterun", "spur", "perf-exec"):
            counts["all"] += int(fields[1])
            if fields[2] == "spur helper":
                counts["helper"] += int(fields[1])
            elif fields[3].startswith("libspur"):
                counts["calls"] += int(fields[1])
    facts = json.loads(run("spur", "info", "scratch", "--format", "json"))
    return {"calls": 100 * counts["calls"] / counts["all"], "helper": 100 * counts["helper"] / counts["all"],
            "flushes": 100 * facts["flush_s"]["sum"] * WATCHING_HZ / counts["all"]}


def interruption_percent() -> float:
    """perf cannot see the interrupts of another perf."""
    def lost(*options: str) -> float:
        return 100 * float(run(*RECORD, *options, "interruptions").split()[0])
    return statistics.median(lost() - lost("--no-sample") for _ in range(REPEATS))


def overhead() -> None:
    """Whole runs differ by far more than the effect, so perf measures it within one run."""
    print("\nAll that is on by default, in real programs (% of the ranks' CPU time, medians of three runs)")
    interrupts = interruption_percent()
    show("the kernel's interrupts for samples", interrupts, "%")
    for program in programs():
        runs = [shares_by_perf(program) for _ in range(3)]
        parts = {part: statistics.median(shares[part] for shares in runs) for part in runs[0]}
        total = interrupts + sum(parts.values())
        show(program.title, total, "%", (), against(total, "1%", 1))
        print(f"      spur's code in the program's threads {parts['calls']:.2f}, compressing and writing "
              f"{parts['flushes']:.2f}, the helper {parts['helper']:.2f}; "
              f"longest flush {info('scratch')['longest_flush_s'] * 1e3:.1f} ms")


def inclusive_seconds(node: Dict[str, Any], name: str) -> float:
    """On rank 0. A module's routine is `module::name`, and some are timed under the name of both their variants."""
    if node["name"].split("::")[-1] in (name, f"{name}_k_acc"):
        return float(node["time_s"]["per_rank"][0])
    return sum(inclusive_seconds(child, name) for child in node["children"])


def espresso_timers() -> None:
    print("\nQuantum ESPRESSO's routines on rank 0, by `spur tree` and by its own wall clock")
    program = espresso()
    if not program:
        return
    log = run(*RECORD, *program.launcher, *program.command)
    tree = json.loads(run("spur", "tree", "scratch", "--functions", "--format", "json", "--per-rank"))["root"]
    samples = json.loads(run("spur", "samples", "scratch", "--ranks", "0", "--format", "json"))
    count, whole_s = samples["total"]["samples"]["sum"], tree["time_s"]["per_rank"][0]
    for name in ROUTINES:
        own = re.findall(rf"^ *{name} *:.* ([0-9.]+)s WALL", log, re.MULTILINE)[0]
        estimate_s = inclusive_seconds(tree, name)
        share = estimate_s / whole_s
        margin_s = 1.96 * whole_s * (share * (1 - share) / count) ** 0.5
        verdict = "within" if abs(estimate_s - float(own)) <= margin_s else "OUTSIDE"
        show(name, estimate_s, "s", (), f"its own {own} s, {verdict} the margin of {margin_s:.2f} s")
