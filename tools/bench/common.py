"""Runs and times commands, prints figures, and makes the traces that several benchmarks read."""
import json
import os
import resource
import shutil
import statistics
import subprocess
import time
from pathlib import Path
from typing import Callable, Dict, List, NamedTuple, Optional, Sequence, Tuple

MELT = Path("/usr/share/lammps/examples/melt/in.melt")
RECORD = ["spur", "record", "--force", "--no-seal", "-o", "scratch"]
STEPS = 5000
REPEATS = int(os.environ.get("REPEATS", 9))
TRACES = Path(os.environ.get("TRACES") or ".").resolve()
NOISY_SPREAD = 0.15


def run(*command: str, environment: Optional[Dict[str, str]] = None) -> str:
    done = subprocess.run(command, env={**os.environ, **(environment or {})}, capture_output=True, text=True)
    if done.returncode != 0:
        raise SystemExit(f"{' '.join(command)} failed:\n{done.stderr}")
    return done.stdout


def cpu_seconds(*command: str) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    run(*command)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def wall_seconds(*command: str) -> float:
    start = time.perf_counter()
    run(*command)
    return time.perf_counter() - start


def peak_mebibytes(*command: str) -> float:
    """A child of this process would count Python's memory too."""
    run("/usr/bin/time", "-f", "%M", "-o", "peak", *command)
    return float(Path("peak").read_text()) / 1024


def printed_number(*command: str) -> float:
    (line,) = [line for line in run(*command).splitlines() if line.startswith("= ")]
    return float(line[2:])


def alternate(measure: Callable[..., float], commands: Sequence[Sequence[str]],
              repeats: int = REPEATS) -> List[Tuple[float, ...]]:
    """Gives the samples of each command."""
    return list(zip(*([measure(*command) for command in commands] for _ in range(repeats))))


def source(name: str) -> str:
    return str(Path(__file__).parent / name)


def info(trace: str) -> Dict[str, float]:
    return dict(json.loads(run("spur", "info", trace, "--format", "json")))


def lammps_input(steps: int) -> List[str]:
    lines = [f"run {steps}" if line.startswith("run") else line for line in MELT.read_text().splitlines()]
    Path(f"in.{steps}").write_text("\n".join(lines) + "\n")
    return ["lmp", "-in", f"in.{steps}"]


def kept(name: str, make: Callable[[str], object]) -> str:
    """The path of a trace in TRACES, which `make` writes if it is not there. It gets its name only once it is whole."""
    path, unfinished = TRACES / name, TRACES / f"{name}.unfinished"
    if not path.exists():
        shutil.rmtree(unfinished, ignore_errors=True)
        make(str(unfinished))
        unfinished.rename(path)
    return str(path)


def plain_copy(trace: str) -> str:
    return kept(f"{Path(trace).name}-plain", lambda path: run("spur", "export", trace, "--to", "otf2", "-o", path))


class LammpsRun(NamedTuple):
    journal: str
    archive: str
    plain: str
    records: int


def record_lammps(ranks: int) -> LammpsRun:
    def record(path: str) -> None:
        run("spur", "record", "--no-seal", "-o", path, "--", "mpirun", "-np", str(ranks), *lammps_input(STEPS))

    def seal(path: str) -> None:
        shutil.copytree(journal, path)
        run("spur", "seal", path)

    journal = kept(f"melt-{ranks}-journal", record)
    archive = kept(f"melt-{ranks}", seal)
    return LammpsRun(journal, archive, plain_copy(archive), int(info(journal)["records"]))


def made_up(program: str, *numbers: object) -> str:
    """The folder of a trace that one of the generators makes."""
    arguments = [str(number) for number in numbers]
    return kept("-".join([program, *arguments]), lambda path: run(f"{program}_trace", path, *arguments))


def show(what: str, best: float, unit: str, samples: Sequence[float] = (), comparisons: str = "") -> None:
    """The spread is how far the median repeat lies behind the best."""
    spread = statistics.median(samples) / min(samples) - 1 if samples else 0
    note = f"spread {spread:.0%}{' NOISY' if spread > NOISY_SPREAD else ''}" if samples else ""
    print(f"  {what:<38}{best:8.2f} {unit:<12}{note:<17}{comparisons}".rstrip(), flush=True)


def against(ratio: float, peer: str, target: float, at_most: bool = True) -> str:
    met = ratio <= target if at_most else ratio >= target
    return f"{ratio:.2f} x {peer} (target {'<=' if at_most else '>='} {target:g}: {'met' if met else 'missed'})"
