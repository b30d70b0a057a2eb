"""The analyzer's speed, memory and temporary disk, and how they grow."""
import contextlib
import json
import os
import stat
import statistics
import subprocess
import time
from pathlib import Path
from typing import Callable, List, Sequence, Tuple

from common import (against, alternate, cpu_seconds, info, kept, made_up, peak_mebibytes, plain_copy, record_lammps,
                    run, show, wall_seconds)

BUDGET_MIB = 512
SPILLING_MIB = 32
LONG_REPEATS = 3
ONE_CORE = ["--jobs", "1"]
BETWEEN_LOOKS_S = 0.0005


def show_rate(what: str, records: float, samples: Sequence[float], comparison: str = "") -> None:
    show(what, records / min(samples) / 1e6, "M records/s", samples, comparison)


def analysis_speed() -> None:
    journal, archive, plain, records = record_lammps(16)
    print(f"\nOne core, matching included (CPU time, LAMMPS melt, 16 ranks, {records} records)")
    reader = ["libotf2_reader", f"{plain}/traces.otf2"]
    if int(run(*reader)) != records:
        raise SystemExit("libotf2 and spur count different records")
    rows = [("summary", "archive", archive, 3), ("summary", "journal", journal, 4), ("waits", "archive", archive, 1.5),
            ("explain", "archive", archive, 1)]
    peer, *ours = alternate(cpu_seconds, [reader, *(["spur", name, *ONE_CORE, trace] for name, _, trace, _ in rows)])
    show_rate("libotf2's merged reader, no work", records, peer)
    for (name, form, _, target), samples in zip(rows, ours):
        show_rate(f"`spur {name}`, from the {form}", records, samples,
                  against(min(peer) / min(samples), "libotf2", target, at_most=False))


def many_locations() -> None:
    trace = made_up("halo", 1000, 300)
    records = info(trace)["records"]
    print(f"\n`spur summary` of 1,000 locations, one core (CPU time, halo exchange, {records} records)")
    commands = [["sh", "-c", 'ulimit -n 4096 && exec libotf2_reader "$0"', f"{plain_copy(trace)}/traces.otf2"],
                ["spur", "summary", *ONE_CORE, trace]]
    peer, spur = alternate(cpu_seconds, commands)
    show_rate("libotf2's merged reader, no work", records, peer)
    show_rate("spur", records, spur, against(min(peer) / min(spur), "libotf2", 4, at_most=False))
    peer_mib, spur_mib = (peak_mebibytes(*command) for command in commands)
    show("libotf2's peak memory", peer_mib, "MiB")
    show("spur's", spur_mib, "MiB", (), against(spur_mib / peer_mib, "libotf2", 0.2))


def two_cores() -> None:
    for what, trace in (("LAMMPS melt, 16 ranks", record_lammps(16).archive),
                        ("nested events, one rank of 64 threads", made_up("tree", 64, 2000, 3, 3))):
        print(f"\nTwo cores (wall time, {what}, from the archive)")
        for command in ("summary", "waits"):
            one, two = alternate(wall_seconds, [["spur", command, "--jobs", jobs, trace] for jobs in "12"])
            show(f"`spur {command}`, one core", min(one), "s", one)
            show("two", min(two), "s", two, against(min(one) / min(two), "as fast", 1.7, at_most=False))


def two_workers() -> None:
    trace = made_up("halo", 16, 224000)
    print(f"\nTwo MPI workers (wall time, launcher included, halo exchange, {info(trace)['records']:,} records)")
    for command in ("summary", "waits"):
        alone = ["spur", command, *ONE_CORE, trace]
        one, two = alternate(wall_seconds, [alone, ["mpirun", "-np", "2", *alone]], LONG_REPEATS)
        show(f"`spur {command}`, alone", min(one), "s", one)
        show("under mpirun -np 2", min(two), "s", two, against(min(one) / min(two), "as fast", 1.6, at_most=False))


def observe(look: Callable[[Path], int], *command: str) -> List[Tuple[float, int]]:
    """Runs a command, and looks at its folder of /proc until it ends. Gives the seconds that each look stands for, and
    what it found."""
    looks = []
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            start = time.perf_counter()
            time.sleep(BETWEEN_LOOKS_S)
            with contextlib.suppress(OSError):  # it ended just now
                found = look(Path(f"/proc/{process.pid}"))
                looks.append((time.perf_counter() - start, found))
    if process.returncode != 0:
        raise SystemExit(f"{' '.join(command)} failed")
    return looks


def runnable_threads(process: Path) -> int:
    count = 0
    for thread in (process / "task").iterdir():
        with contextlib.suppress(OSError):
            count += (thread / "stat").read_text().rpartition(")")[2].split()[0] == "R"
    return count


def serial_share() -> None:
    """The share of the CPU time in which only one thread has work, as seen from outside.

    Eight jobs are bound to one core, where a thread with work stays runnable while it waits for its turn. The core is
    then busy whenever any thread is runnable, so time is CPU time. Of the instants at which it is busy, this counts
    those with just one runnable thread: serial phases, and the last task of each parallel one.
    """
    trace = made_up("halo", 1000, 300)
    print(f"\nThe serial share (CPU time, halo exchange, 1,000 ranks, {info(trace)['records']:,} records)")
    command = ["taskset", "--cpu-list", str(max(os.sched_getaffinity(0))), "spur", "waits", "--jobs", "8", trace]
    shares = []
    for _ in range(LONG_REPEATS):
        looks = observe(runnable_threads, *command)
        shares.append(100 * sum(s for s, count in looks if count == 1) / sum(s for s, count in looks if count > 0))
    share = statistics.median(shares)
    show("`spur waits`, the median", share, "%", (), against(share / 5, "5%", 1))


def temporary_bytes(process: Path) -> int:
    """What the files take on disk that a process has open and that have no name."""
    sizes = {}
    for descriptor in (process / "fd").iterdir():
        with contextlib.suppress(OSError):
            status = descriptor.stat()
            if stat.S_ISREG(status.st_mode) and status.st_nlink == 0:
                sizes[status.st_dev, status.st_ino] = status.st_blocks * 512
    return sum(sizes.values())


def temporary_disk() -> None:
    print(f"\nTemporary disk of `spur waits --memory {SPILLING_MIB}M` (the peak)")
    for what, trace in (("LAMMPS melt", record_lammps(16).archive), ("halo exchange", made_up("halo", 16, 224000))):
        records = info(trace)["records"]
        looks = observe(temporary_bytes, "spur", "waits", "--memory", f"{SPILLING_MIB}M", trace)
        peak = max(size for _, size in looks) / records
        show(f"{what}, {records / 1e6:.0f} M records", peak, "B/record", (),
             against(peak / 10, "10 bytes", 1) if peak else "nothing was spilled")


def seconds_and_peak(measure: Callable[..., float], *command: str) -> Tuple[float, float]:
    seconds = measure("/usr/bin/time", "-f", "%M", "-o", "peak", *command)
    return seconds, float(Path("peak").read_text()) / 1024


def compare_sizes(what: str, command: str, traces: Tuple[str, str], budget_mib: int = BUDGET_MIB,
                  repeats: int = LONG_REPEATS) -> None:
    line = ["spur", command, "--memory", f"{budget_mib}M"]
    runs = [[seconds_and_peak(cpu_seconds, *line, trace) for trace in traces] for _ in range(repeats)]
    few, many = ([pair[size][0] for pair in runs] for size in (0, 1))
    peak = max(pair[1][1] for pair in runs)
    show(f"{what}, `spur {command}`", min(many), "s", many,
         f"{against(min(many) / min(few), 'a tenth', 12)}; {peak:.0f} MiB, "
         f"{'within' if peak <= budget_mib else 'OVER'} {budget_mib}")


def scaling() -> None:
    print("\nTen times the size (CPU time of all cores, halo exchange)")
    longer = made_up("halo", 16, 22400), made_up("halo", 16, 224000)
    wider = made_up("halo", 1000, 100), made_up("halo", 10000, 100)
    for command in ("summary", "waits"):
        compare_sizes("100 M records", command, longer)
        compare_sizes("both spilling", command, longer, SPILLING_MIB)
        compare_sizes("10,000 ranks", command, wider)


def call_paths() -> None:
    print("\nCall paths (one thread)")
    few, many = (peak_mebibytes("spur", "summary", *ONE_CORE, made_up("tree", 1, 1, 10, depth)) for depth in (1, 6))
    each = (many - few) * 2**20 / sum(10**level for level in range(2, 7))
    show("1.1 million paths, `spur summary`", each, "B/path", (),
         f"{against(each / 500, '500 bytes', 1)}; {many:.0f} MiB")
    deeper = made_up("tree", 1, 300, 1, 1600), made_up("tree", 1, 300, 1, 16000)
    for command in ("summary", "waits"):
        compare_sizes("16,000 deep", command, deeper)


def knots() -> None:
    print("\nTen times what might be quadratic (CPU time of all cores)")
    for shape, count in (("requests", 500000), ("tags", 500000), ("communicators", 100000), ("senders", 10000)):
        compare_sizes(f"{count:,} {shape}", "waits",
                      (made_up("knot", shape, count // 10), made_up("knot", shape, count)))


def workers() -> None:
    """Open MPI's own monitoring counts the bytes."""
    watch = "--mca pml_monitoring_enable 1 --mca pml_monitoring_enable_output 3 --mca pml_monitoring_filename sent"
    for ranks, steps in ((10000, 100), (100000, 10)):
        trace = made_up("halo", ranks, steps)
        facts = info(trace)
        print(f"\nFour MPI workers on {ranks:,} ranks ({facts['records']:,} records, {facts['bytes'] / 1e6:.0f} MB)")
        for command in ("summary", "waits"):
            worker = f'SPUR_WORKERS=openmpi /usr/bin/time -f %M -o peak$OMPI_COMM_WORLD_RANK spur {command} "$0"'
            seconds = wall_seconds("mpirun", "-np", "4", *watch.split(), "sh", "-c", worker, trace)
            leader, *others = (float(Path(f"peak{place}").read_text()) / 1024 for place in range(4))
            sent = sum(int(line.split()[3]) for path in Path().glob("sent.*.prof")
                       for line in path.read_text().splitlines() if line.startswith("E\t"))
            show(f"`spur {command}`, in {seconds:.1f} s, sends", sent / 1e6, "MB", (),
                 f"the leader has {leader:.0f} MiB, the others up to {max(others):.0f}")


def billion() -> None:
    """`spur waits` needs 10 GB in TMPDIR for it."""
    traces = made_up("halo", 16, 224000), made_up("halo", 16, 2240000)
    facts = info(traces[1])
    print(f"\n{facts['records']:,} records on 16 ranks, {facts['bytes'] / 1e9:.1f} GB (CPU time of all cores, one run)")
    for command in ("summary", "waits"):
        compare_sizes("a billion records", command, traces, repeats=1)


def samples_memory() -> None:
    print("\n`spur samples` (peak memory, plain OTF2, one core)")
    peaks = []
    for count in (10**6, 10**7):
        trace = kept(f"samples-{count}", lambda path: run("many_samples", path, str(count)))
        command = ["spur", "samples", *ONE_CORE, "--format", "json", trace]
        if json.loads(run(*command))["functions"][0]["samples"]["sum"] != count * 7 // 10:
            raise SystemExit("spur miscounted the samples")
        peaks.append(peak_mebibytes(*command))
        show(f"{count:,} samples, in {cpu_seconds(*command):.2f} s", peaks[-1], "MiB", (),
             f"{peaks[-1] / peaks[0]:.2f} x the first")


def report_cost() -> None:
    print("\n`spur report` (CPU time of one run each, halo exchange)")
    for ranks, steps in ((16, 224000), (10000, 100)):
        trace = made_up("halo", ranks, steps)
        waits = cpu_seconds("spur", "waits", trace)
        report, peak = seconds_and_peak(cpu_seconds, "spur", "report", trace, "-o", "report.html")
        show(f"{ranks:,} ranks, {info(trace)['records']:,} records", report, "s", (),
             f"{report / waits:.2f} x `spur waits`; {Path('report.html').stat().st_size / 1e6:.1f} MB (limit 10); "
             f"{peak:.0f} MiB")
