"""Runs the named benchmarks, or all the usual ones, in the current folder, by the method of docs/performance.md."""
import os
import sys
from pathlib import Path

import analysis
import predictions
import programs
import recording
import storing
from common import REPEATS

USUAL = {
    "event": recording.event_cost,
    "mpi": recording.mpi_cost,
    "start": recording.start_cost,
    "callers": recording.callers_cost,
    "threads": recording.threads_cost,
    "io": recording.io_cost,
    "programs": programs.overhead,
    "espresso": programs.espresso_timers,
    "allocations": recording.memory_cost,
    "petsc": recording.petsc_cost,
    "functions": recording.function_cost,
    "interruptions": recording.sampling_interruptions,
    "sampling": recording.sampling_cost,
    "size": storing.sizes,
    "seal": storing.sealing,
    "summary": analysis.analysis_speed,
    "predictions": predictions.accuracy,
    "locations": analysis.many_locations,
    "cores": analysis.two_cores,
    "distributed": analysis.two_workers,
    "serial": analysis.serial_share,
    "disk": analysis.temporary_disk,
    "paths": analysis.call_paths,
    "scaling": analysis.scaling,
    "workers": analysis.workers,
    "knots": analysis.knots,
    "samples": analysis.samples_memory,
    "report": analysis.report_cost,
}
ALL = {**USUAL, "billion": analysis.billion}


def main() -> None:
    names = sys.argv[1:] or list(USUAL)
    if not set(names) <= set(ALL):
        sys.exit(f"usage: tools/bench/run [NAME...], with names out of: {' '.join(ALL)}")
    models = [line for line in Path("/proc/cpuinfo").read_text().splitlines() if line.startswith("model name")]
    print(f"{models[0].split(': ')[1] if models else os.uname().machine}, {os.cpu_count()} cores. "
          f"Best of {REPEATS} alternating repeats.", flush=True)
    for name in names:
        ALL[name]()


if __name__ == "__main__":
    main()
