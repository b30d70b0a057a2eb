"""What recording costs a program."""
import json
import statistics
from pathlib import Path
from typing import Dict, List

from common import (RECORD, REPEATS, against, alternate, cpu_seconds, info, lammps_input, printed_number,
                    record_lammps, run, show, source, wall_seconds)

BILLION = 10**9
PEER_CALLS = 10**7  # uftrace would write 32 GB for a billion
USUAL_HZ = 199
HIGH_HZ = 4000


def event_columns(environment: Dict[str, str]) -> List[List[float]]:
    lines = run("event_cost", record_lammps(2).archive, str(REPEATS), environment=environment).splitlines()
    return [list(column) for column in zip(*(map(float, line.split()) for line in lines))]


def event_cost() -> None:
    print("\nOne enter or leave, with coding, compression and writing (CPU time, LAMMPS's events and gaps)")
    clock, spur, peer = event_columns({"SPUR_OUTPUT": "events"})
    show("bare cycle-counter read", min(clock), "ns", clock)
    show("libotf2's writer", min(peer), "ns", peer)
    show("spur", min(spur), "ns", spur, against(min(spur) / min(clock), "the read", 1.4))
    print(f"{'':<78}{against(min(spur) / min(peer), 'libotf2', 0.8)}")
    for what, variables in (("past the size limit", {"SPUR_MAX_SIZE": "16M"}), ("in a profile", {"SPUR_PROFILE": "1"})):
        run("rm", "-rf", "events")
        clock, spur, _ = event_columns({"SPUR_OUTPUT": "events", **variables})
        show(f"spur, {what}", min(spur), "ns", spur, f"{min(spur) / min(clock):.2f} x the read")
    clock, idle, _ = event_columns({})
    show("spur, not recording", min(idle), "ns", idle, against(min(idle) / min(clock), "the read", 0.2))


def mpi_cost() -> None:
    print("\nTime added to MPI calls (CPU time of one rank's threads, Open MPI, medians)")
    run("mpicc", "-O2", source("mpi_cost.c"), "-o", "mpi_cost")
    symbols = run("nm", "-D", "--defined-only", run("mpicc", "-print-file-name=libmpi.so").strip()).splitlines()
    places = {name: int(place, 16) for place, _, name in map(str.split, symbols)}
    program = ["./mpi_cost", *(str(places[f"PMPI_{name}"] - places["PMPI_Comm_rank"])
                               for name in ("Iprobe", "Send", "Recv"))]
    for what, ranks in (("MPI_Iprobe", "1"), ("0-byte ping-pong, one way", "2")):
        launch = ["mpirun", "--bind-to", "core", "-np", ranks]
        peer, spur = alternate(printed_number, [
            ["sh", "-c", f"rm -rf mpi_cost_trace && {' '.join(launch)} eztrace -t openmpi {' '.join(program)}"],
            [*RECORD, *launch, *program]])
        peer_ns, spur_ns = statistics.median(peer), statistics.median(spur)
        show(f"{what}: EZTrace", peer_ns, "ns", peer)
        show("spur", spur_ns, "ns", spur, against(spur_ns / peer_ns, "EZTrace", 0.333))


def start_cost() -> None:
    print("\nStart and end of a process with one event (wall time, sealing apart)")
    run("g++", "-O2", "-finstrument-functions", source("tiny_calls.cc"), "-o", "tiny_calls")
    bare, spur = alternate(wall_seconds, [["./tiny_calls", "2"], [*RECORD, "./tiny_calls", "2"]])
    show("bare", min(bare) * 1e3, "ms", bare)
    show("under `spur record`", min(spur) * 1e3, "ms", spur)


def callers_cost() -> None:
    print("\nA call path of 20 frames that was seen before (CPU time, a tight loop)")
    clock, path = zip(*(map(float, run(*RECORD, "callers_cost").split()) for _ in range(REPEATS)))
    show("bare cycle-counter read", min(clock), "ns", clock)
    show("spur", min(path), "ns", path, against(min(path) / min(clock), "the read", 2))


def threads_cost() -> None:
    print("\nTime added to threads (wall time of tight loops on two threads, the best of many trials)")
    runtimes = {"libgomp": "gcc", "libomp": "clang"}
    for compiler in runtimes.values():
        run(compiler, "-O2", "-fopenmp", source("threads_cost.c"), "-o", f"threads_{compiler}")
    cases = [("a free mutex, locked and unlocked", "gcc", "mutex", 5)]
    cases += [(f"a {operation}, {runtime}", compiler, operation, target) for runtime, compiler in runtimes.items()
              for operation, target in (("region", 100), ("barrier", 100), ("task", 0))]
    for what, compiler, operation, target in cases:
        program = [f"./threads_{compiler}", operation]
        bare, spur = alternate(printed_number, [program, [*RECORD, *program]])
        # Two cores may or may not share a cache from one run to the next, so the best runs do not compare.
        added = statistics.median(spur) - statistics.median(bare)
        verdict = f"; {against(added / target, f'{target} ns', 1)}" if target else ""
        show(what, added, "ns more", (), f"than {statistics.median(bare):.0f} ns{verdict}")


def io_cost() -> None:
    print("\nTime added to a call on a file (wall time of tight loops, beside the C library's own function)")
    for function, target in (("write", 50), ("fprintf", 50), ("stat", 0)):
        bare, spur = zip(*([[float(word) for word in run(*prefix, "io_cost", function).split()]
                            for prefix in ((), RECORD)] for _ in range(REPEATS)))
        bare_ns, whole_ns = (statistics.median(whole for whole, _ in runs) for runs in (bare, spur))
        added = whole_ns - bare_ns if function == "fprintf" else statistics.median(more for _, more in spur)
        verdict = f"; {against(added / target, f'{target} ns', 1)}" if target else ""
        show(function, added, "ns more", (), f"of {whole_ns:.0f} ns; {bare_ns:.0f} ns in a run without spur{verdict}")


def memory_cost() -> None:
    print("\n`spur record --memory` (CPU time, tight loops)")
    lines = [run(*RECORD, "memory_cost") + run(*RECORD, "--memory", "memory_cost") for _ in range(REPEATS)]
    event, pair, watched_event, watched_pair = zip(*(map(float, line.split()) for line in lines))
    for what, usual, watched in (("one enter or leave", event, watched_event), ("malloc and free", pair, watched_pair)):
        show(f"{what}, without", min(usual), "ns", usual)
        show(f"{what}, with", min(watched), "ns", watched, f"{min(watched) / min(usual):.1f} x")


def petsc_cost() -> None:
    print("\nOne begin or end of a PETSc event (CPU time, a tight loop)")
    flags = run("pkg-config", "--cflags", "--libs", "petsc").split()
    run("mpicc", "-O2", source("petsc_cost.c"), *flags, "-o", "petsc_cost")
    commands = [["./petsc_cost", "-log_view", ":log.txt"], [*RECORD, "./petsc_cost"]]
    peer, spur = zip(*([float(run(*command)) for command in commands] for _ in range(REPEATS)))
    show("-log_view", min(peer), "ns", peer)
    show("spur", min(spur), "ns", spur, f"{min(spur) / min(peer):.2f} x -log_view")


def function_cost() -> None:
    print("\nOne call of a tiny function under -finstrument-functions (CPU time of all processes, sealing apart)")
    run("g++", "-O2", "-finstrument-functions", source("tiny_calls.cc"), "-o", "tiny_calls")
    program = ["./tiny_calls", str(PEER_CALLS)]
    commands = [program, [*RECORD, *program], [*RECORD, "--no-throttle", *program], ["uftrace", "record", *program]]
    bare, *others = zip(*([cpu_seconds(*command) / PEER_CALLS * 1e9 for command in commands] for _ in range(REPEATS)))
    show("libc's empty hooks", min(bare), "ns", bare)
    for what, samples in zip(("spur", "spur --no-throttle", "uftrace"), others):
        show(what, min(samples), "ns", samples,
             f"slowdown {min(samples) / min(bare):.1f} x; {min(samples) / min(others[-1]):.2f} x uftrace")
    run("spur", "record", "-o", "billion", "./tiny_calls", str(BILLION))
    events = json.loads(run("spur", "summary", "billion", "--format", "json"))["stages"][0]["events"]
    if sorted(event["count"]["sum"] for event in events) != [1, BILLION // 2, BILLION // 2]:
        raise SystemExit("spur miscounted the billion calls")
    show("trace of a billion calls, all counted", info("billion")["bytes"] / 1e6, "MB", (),
         against(info("billion")["bytes"] / 1e7, "10 MB", 1))
    peer_bytes = sum(path.stat().st_size for path in Path("uftrace.data").iterdir())
    show("uftrace's, scaled to a billion", peer_bytes / 1e6 * BILLION / PEER_CALLS, "MB")


def sampling_interruptions() -> None:
    print("\nSampling with --sample (what a spinning thread loses, and spur's thread uses)")
    commands = [[*RECORD, *options.split(), "interruptions"]
                for options in ("--no-sample", "--sample", "--sample-source timer")]
    bare, *others = alternate(lambda *command: 100 * sum(map(float, run(*command).split())), commands)
    show("without", min(bare), "%", bare)
    for what, samples in zip(("perf's buffer", "timers"), others):
        extra = statistics.median(own - usual for own, usual in zip(samples, bare))
        show(f"{what}, median of the differences", extra, "% more", (), against(extra / 2, "2%", 1))


def sampling_cost() -> None:
    """The usual rate costs less than runs differ, so its cost is also scaled down from a high one."""
    print("\nSampling (CPU time of all processes, naming included, LAMMPS melt on one rank)")
    program = lammps_input(2000)
    options: List[List[str]] = [["--no-sample"], ["--sample"], ["--sample-source", "timer"], [f"--sample={HIGH_HZ}"]]
    commands = [[*RECORD, *more, *program] for more in options]
    commands.append(["perf", "record", "-qo", "perf.data", "-F", str(HIGH_HZ), "-e", "cpu-clock", "--call-graph",
                     "dwarf,32768", *program])
    bare, *others = alternate(cpu_seconds, commands)
    show("without", min(bare), "s", bare)
    for what, samples in zip(("--sample, perf's buffer", "--sample, timers"), others):
        show(what, min(samples), "s", samples, against(min(samples) / min(bare), "without", 1.02))
    for what, samples in zip((f"at {HIGH_HZ} Hz", "perf record there, not yet unwound"), others[2:]):
        extra = min(samples) / min(bare) - 1
        show(what, min(samples), "s", samples, f"+{extra:.1%}, or +{extra * USUAL_HZ / HIGH_HZ:.2%} at {USUAL_HZ} Hz")
