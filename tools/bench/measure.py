"""Runs each benchmark beside its peer, in the current folder, by the method of docs/performance.md."""
import json
import os
import resource
import statistics
import subprocess
from pathlib import Path
from typing import Dict, List, Optional, Sequence

MELT = Path("/usr/share/lammps/examples/melt/in.melt")
RECORD = ["spur", "record", "--force", "--no-seal", "-o", "scratch"]
STEPS = 5000
REPEATS = 9
BILLION = 10**9
PEER_CALLS = 10**7  # uftrace would write 32 GB for a billion
USUAL_HZ = 199
HIGH_HZ = 4000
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


def record_lammps(ranks: int) -> int:
    """Leaves the run as a journal, a compressed archive and a plain one, and gives its number of records."""
    lines = [f"run {STEPS}" if line.startswith("run") else line for line in MELT.read_text().splitlines()]
    Path("in.melt").write_text("\n".join(lines) + "\n")
    run("spur", "record", "--no-seal", "-o", f"journal{ranks}", "--", "mpirun", "-np", str(ranks),
        "lmp", "-in", "in.melt")
    run("cp", "-r", f"journal{ranks}", f"archive{ranks}")
    run("spur", "seal", f"archive{ranks}")
    run("spur", "export", f"archive{ranks}", "--to", "otf2", "-o", f"plain{ranks}")
    return int(info(f"journal{ranks}")["records"])


def info(trace: str) -> Dict[str, float]:
    return dict(json.loads(run("spur", "info", trace, "--format", "json")))


def show(what: str, best: float, unit: str, samples: Sequence[float] = (), comparisons: str = "") -> None:
    """The spread is how far the median repeat lies behind the best."""
    spread = statistics.median(samples) / min(samples) - 1 if samples else 0
    note = f"spread {spread:.0%}{' NOISY' if spread > NOISY_SPREAD else ''}" if samples else ""
    print(f"  {what:<38}{best:8.2f} {unit:<12}{note:<17}{comparisons}".rstrip(), flush=True)


def against(ratio: float, peer: str, target: float, at_most: bool = True) -> str:
    met = ratio <= target if at_most else ratio >= target
    return f"{ratio:.2f} x {peer} (target {'<=' if at_most else '>='} {target:g}: {'met' if met else 'missed'})"


def event_columns(environment: Dict[str, str]) -> List[List[float]]:
    lines = run("event_cost", "archive2", str(REPEATS), environment=environment).splitlines()
    return [list(column) for column in zip(*(map(float, line.split()) for line in lines))]


def event_cost() -> None:
    print("\nOne enter or leave, with coding, compression and writing (CPU time, LAMMPS's events and gaps)")
    clock, spur, peer = event_columns({"SPUR_OUTPUT": "events"})
    show("bare cycle-counter read", min(clock), "ns", clock)
    show("libotf2's writer", min(peer), "ns", peer)
    show("spur", min(spur), "ns", spur, against(min(spur) / min(clock), "the read", 1.5))
    print(f"{'':<78}{against(min(spur) / min(peer), 'libotf2', 0.8)}")
    clock, idle, _ = event_columns({})
    show("spur, not recording", min(idle), "ns", idle, against(min(idle) / min(clock), "the read", 0.2))


def memory_cost() -> None:
    print("\n`spur record --memory` (CPU time, tight loops)")
    lines = [run(*RECORD, "memory_cost") + run(*RECORD, "--memory", "memory_cost") for _ in range(REPEATS)]
    event, pair, watched_event, watched_pair = zip(*(map(float, line.split()) for line in lines))
    for what, usual, watched in (("one enter or leave", event, watched_event), ("malloc and free", pair, watched_pair)):
        show(f"{what}, without", min(usual), "ns", usual)
        show(f"{what}, with", min(watched), "ns", watched, f"{min(watched) / min(usual):.1f} x")


def petsc_cost() -> None:
    print("\nOne begin or end of a PETSc event (CPU time, a tight loop)")
    source = str(Path(__file__).with_name("petsc_cost.c"))
    run("mpicc", "-O2", source, *run("pkg-config", "--cflags", "--libs", "petsc").split(), "-o", "petsc_cost")
    commands = [["./petsc_cost", "-log_view", ":log.txt"], [*RECORD, "./petsc_cost"]]
    peer, spur = zip(*([float(run(*command)) for command in commands] for _ in range(REPEATS)))
    show("-log_view", min(peer), "ns", peer)
    show("spur", min(spur), "ns", spur, f"{min(spur) / min(peer):.2f} x -log_view")


def function_cost() -> None:
    print("\nOne call of a tiny function under -finstrument-functions (CPU time of all processes, sealing apart)")
    run("g++", "-O2", "-finstrument-functions", str(Path(__file__).with_name("tiny_calls.cc")), "-o", "tiny_calls")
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


def peak_mebibytes(*command: str) -> float:
    """A child of this process would count Python's memory too."""
    run("/usr/bin/time", "-f", "%M", "-o", "peak", *command)
    return float(Path("peak").read_text()) / 1024


def sampling_interruptions() -> None:
    print("\nSampling at the default rate (what a spinning thread loses, and spur's thread uses)")
    commands = [[*RECORD, *options.split(), "interruptions"] for options in ("", "--sample", "--sample-source timer")]
    bare, *others = zip(*([100 * float(run(*command)) for command in commands] for _ in range(REPEATS)))
    show("without", min(bare), "%", bare)
    for what, samples in zip(("perf's buffer", "timers"), others):
        extra = statistics.median(own - usual for own, usual in zip(samples, bare))
        show(f"{what}, median of the differences", extra, "% more", (), against(extra / 2, "2%", 1))


def sampling_cost() -> None:
    """The default rate costs less than runs differ, so its cost is also scaled down from a high one."""
    print("\nSampling (CPU time of all processes, naming included, LAMMPS melt on one rank)")
    Path("in.short").write_text(Path("in.melt").read_text().replace(f"run {STEPS}", "run 2000"))
    program = ["lmp", "-in", "in.short"]
    options: List[List[str]] = [[], ["--sample"], ["--sample", "--sample-source", "timer"], [f"--sample={HIGH_HZ}"]]
    commands = [[*RECORD, *more, *program] for more in options]
    commands.append(["perf", "record", "-qo", "perf.data", "-F", str(HIGH_HZ), "-e", "cpu-clock", "--call-graph",
                     "dwarf,32768", *program])
    bare, *others = zip(*([cpu_seconds(*command) for command in commands] for _ in range(REPEATS)))
    show("without", min(bare), "s", bare)
    for what, samples in zip(("default rate, perf's buffer", "default rate, timers"), others):
        show(what, min(samples), "s", samples, against(min(samples) / min(bare), "without", 1.02))
    for what, samples in zip((f"at {HIGH_HZ} Hz", "perf record there, not yet unwound"), others[2:]):
        extra = min(samples) / min(bare) - 1
        show(what, min(samples), "s", samples, f"+{extra:.1%}, or +{extra * USUAL_HZ / HIGH_HZ:.2%} at {USUAL_HZ} Hz")


def samples_memory() -> None:
    print("\n`spur samples` (peak memory, plain OTF2, one core)")
    peaks = []
    for count in (10**6, 10**7):
        run("many_samples", f"samples{count}", str(count))
        command = ["spur", "samples", "--jobs", "1", "--format", "json", f"samples{count}"]
        if json.loads(run(*command))["functions"][0]["samples"]["sum"] != count * 7 // 10:
            raise SystemExit("spur miscounted the samples")
        peaks.append(peak_mebibytes(*command))
        show(f"{count:,} samples, in {cpu_seconds(*command):.2f} s", peaks[-1], "MiB", (),
             f"{peaks[-1] / peaks[0]:.2f} x the first")


def sizes(records: int) -> None:
    print(f"\nSize (LAMMPS melt, {STEPS} steps, 2 ranks, {records} records)")
    plain = info("plain2")["bytes"] / records
    archive = info("archive2")["bytes"] / records
    frames = sum(path.stat().st_size for path in Path("journal2").rglob("*.frames")) / records
    show("plain OTF2", plain, "B/record")
    show("compressed archive", archive, "B/record", (), against(archive / plain, "plain", 0.3))
    show("journal, frames", frames, "B/record", (), against(frames / plain, "plain", 0.125))
    show("journal, with its fixed-size rings", info("journal2")["bytes"] / records, "B/record")


def analysis_speed(records: int) -> None:
    print(f"\n`spur summary`, matching included, one core (CPU time, LAMMPS melt, 16 ranks, {records} records)")
    if int(run("libotf2_reader", "plain16/traces.otf2")) != records:
        raise SystemExit("libotf2 and spur count different records")
    commands = [["libotf2_reader", "plain16/traces.otf2"]]
    commands += [["spur", "summary", "--jobs", "1", trace] for trace in ("archive16", "journal16")]
    commands += [["spur", "waits", "--jobs", "1", "archive16"]]
    peer, archive, journal, waits = zip(*([cpu_seconds(*command) for command in commands] for _ in range(REPEATS)))
    show("libotf2's merged reader, no work", records / min(peer) / 1e6, "M records/s", peer)
    for what, samples, target in (("from the compressed archive", archive, 1.5), ("from the journal", journal, 3)):
        show(what, records / min(samples) / 1e6, "M records/s", samples,
             against(min(peer) / min(samples), "libotf2", target, at_most=False))
    show("`spur waits`, from the archive", records / min(waits) / 1e6, "M records/s", waits,
         against(min(archive) / min(waits), "summary", 0.25, at_most=False))


def report_cost() -> None:
    print("\n`spur report` (CPU time of one run each, made-up halo exchange)")
    for ranks, steps in ((16, 224000), (10000, 100)):
        trace = f"halo{ranks}"
        run("halo_trace", trace, str(ranks), str(steps))
        waits = cpu_seconds("spur", "waits", trace)
        report = cpu_seconds("spur", "report", trace, "-o", "report.html")
        show(f"{ranks:,} ranks, {info(trace)['records']:,} records", report, "s", (),
             f"{report / waits:.2f} x `spur waits`; {Path('report.html').stat().st_size / 1e6:.1f} MB (limit 10)")


def main() -> None:
    models = [line for line in Path("/proc/cpuinfo").read_text().splitlines() if line.startswith("model name")]
    print(f"{models[0].split(': ')[1] if models else os.uname().machine}, {os.cpu_count()} cores. "
          f"Best of {REPEATS} alternating repeats.", flush=True)
    records = record_lammps(2)
    event_cost()
    memory_cost()
    petsc_cost()
    function_cost()
    sampling_interruptions()
    sampling_cost()
    samples_memory()
    sizes(records)
    analysis_speed(record_lammps(16))
    report_cost()


if __name__ == "__main__":
    main()
