"""The analyzer's speed and memory, and how they grow."""
import json
from pathlib import Path
from typing import Callable, Tuple

from common import (against, alternate, cpu_seconds, info, made_up, peak_mebibytes, record_lammps, run, show,
                    wall_seconds)

BUDGET_MIB = 512
LONG_REPEATS = 3
ONE_CORE = ["--jobs", "1"]


def analysis_speed() -> None:
    records = record_lammps(16)
    print(f"\n`spur summary`, matching included, one core (CPU time, LAMMPS melt, 16 ranks, {records} records)")
    if int(run("libotf2_reader", "plain16/traces.otf2")) != records:
        raise SystemExit("libotf2 and spur count different records")
    commands = [["libotf2_reader", "plain16/traces.otf2"]]
    commands += [["spur", "summary", *ONE_CORE, trace] for trace in ("archive16", "journal16")]
    commands += [["spur", "waits", *ONE_CORE, "archive16"]]
    peer, archive, journal, waits = alternate(cpu_seconds, commands)
    show("libotf2's merged reader, no work", records / min(peer) / 1e6, "M records/s", peer)
    for what, samples, target in (("from the compressed archive", archive, 1.5), ("from the journal", journal, 3)):
        show(what, records / min(samples) / 1e6, "M records/s", samples,
             against(min(peer) / min(samples), "libotf2", target, at_most=False))
    show("`spur waits`, from the archive", records / min(waits) / 1e6, "M records/s", waits,
         against(min(archive) / min(waits), "summary", 0.25, at_most=False))


def many_locations() -> None:
    trace = made_up("halo", 1000, 300)
    records = info(trace)["records"]
    print(f"\n`spur summary` of 1,000 locations, one core (CPU time, halo exchange, {records} records)")
    run("spur", "export", trace, "--to", "otf2", "-o", "plain1000")
    commands = [["sh", "-c", "ulimit -n 4096 && exec libotf2_reader plain1000/traces.otf2"],
                ["spur", "summary", *ONE_CORE, trace]]
    peer, spur = alternate(cpu_seconds, commands)
    show("libotf2's merged reader, no work", records / min(peer) / 1e6, "M records/s", peer)
    show("spur", records / min(spur) / 1e6, "M records/s", spur, against(min(peer) / min(spur), "libotf2", 4, False))
    peer_mib, spur_mib = (peak_mebibytes(*command) for command in commands)
    show("libotf2's peak memory", peer_mib, "MiB")
    show("spur's", spur_mib, "MiB", (), against(spur_mib / peer_mib, "libotf2", 0.2))


def two_cores() -> None:
    record_lammps(16)
    print("\nTwo cores (wall time, LAMMPS melt, 16 ranks, from the archive)")
    for command in ("summary", "waits"):
        one, two = alternate(wall_seconds, [["spur", command, "--jobs", jobs, "archive16"] for jobs in "12"])
        show(f"`spur {command}`, one core", min(one), "s", one)
        show("two", min(two), "s", two, against(min(one) / min(two), "as fast", 1.7, at_most=False))
    trace = made_up("halo", 16, 224000)
    print(f"Two MPI workers (wall time, launcher included, halo exchange, {info(trace)['records']:,} records)")
    for command in ("summary", "waits"):
        one, two = alternate(wall_seconds, [["spur", command, *ONE_CORE, trace],
                                            ["mpirun", "-np", "2", "spur", command, trace]], LONG_REPEATS)
        show(f"`spur {command}`, alone", min(one), "s", one)
        show("under mpirun -np 2", min(two), "s", two, f"{min(one) / min(two):.2f} x as fast")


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
        compare_sizes("both spilling", command, longer, 32)
        compare_sizes("10,000 ranks", command, wider)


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
            worker = f"SPUR_WORKERS=openmpi /usr/bin/time -f %M -o peak$OMPI_COMM_WORLD_RANK spur {command} {trace}"
            seconds = wall_seconds("mpirun", "-np", "4", *watch.split(), "sh", "-c", worker)
            leader, *others = (float(Path(f"peak{place}").read_text()) / 1024 for place in range(4))
            sent = sum(int(line.split()[3]) for path in Path().glob("sent.*.prof")
                       for line in path.read_text().splitlines() if line.startswith("E\t"))
            show(f"`spur {command}`, in {seconds:.1f} s, sends", sent / 1e6, "MB", (),
                 f"the leader has {leader:.0f} MiB, the others up to {max(others):.0f}")


def billion() -> None:
    """`spur waits` needs 40 GB in TMPDIR for it."""
    traces = made_up("halo", 16, 224000), made_up("halo", 16, 2240000)
    facts = info(traces[1])
    print(f"\n{facts['records']:,} records on 16 ranks, {facts['bytes'] / 1e9:.1f} GB (CPU time of all cores, one run)")
    for command in ("summary", "waits"):
        compare_sizes("a billion records", command, traces, repeats=1)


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


def report_cost() -> None:
    print("\n`spur report` (CPU time of one run each, halo exchange)")
    for ranks, steps in ((16, 224000), (10000, 100)):
        trace = made_up("halo", ranks, steps)
        waits = cpu_seconds("spur", "waits", trace)
        report, peak = seconds_and_peak(cpu_seconds, "spur", "report", trace, "-o", "report.html")
        show(f"{ranks:,} ranks, {info(trace)['records']:,} records", report, "s", (),
             f"{report / waits:.2f} x `spur waits`; {Path('report.html').stat().st_size / 1e6:.1f} MB (limit 10); "
             f"{peak:.0f} MiB")
