"""The analyzer's speed and memory, and how they grow."""
import json
from pathlib import Path
from typing import List, Tuple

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


def compare_sizes(what: str, command: List[str], small: str, large: str) -> None:
    peaks = {}

    def seconds(trace: str) -> float:
        spent = cpu_seconds("/usr/bin/time", "-f", "%M", "-o", "peak", "spur", *command, trace)
        peaks[trace] = float(Path("peak").read_text()) / 1024
        return spent

    few, many = alternate(seconds, [[small], [large]], LONG_REPEATS)
    verdict = "within" if peaks[large] <= BUDGET_MIB else "OVER"
    show(f"{what}, `spur {command[0]}`", min(many), "s", many,
         f"{against(min(many) / min(few), 'a tenth', 12)}; {peaks[large]:.0f} MiB, {verdict} the budget")


def scaling() -> None:
    print("\nTen times the size (CPU time of all cores, halo exchange)")
    pairs: List[Tuple[str, str, str]] = [
        ("100 M records", made_up("halo", 16, 22400), made_up("halo", 16, 224000)),
        ("10,000 ranks", made_up("halo", 1000, 100), made_up("halo", 10000, 100))]
    for what, small, large in pairs:
        for command in ("summary", "waits"):
            compare_sizes(what, [command], small, large)


def knots() -> None:
    print("\nTen times what might be quadratic (CPU time of all cores)")
    for shape, count in (("requests", 500000), ("tags", 500000), ("communicators", 100000), ("senders", 10000)):
        small, large = made_up("knot", shape, count // 10), made_up("knot", shape, count)
        compare_sizes(f"{count:,} {shape}", ["waits"], small, large)


def billion() -> None:
    trace = made_up("halo", 16, 2240000)
    facts = info(trace)
    print(f"\n{facts['records']:,} records on 16 ranks, {facts['bytes'] / 1e9:.1f} GB (wall time, all cores, one run)")
    for command in ("summary", "waits"):
        seconds = wall_seconds("/usr/bin/time", "-f", "%M", "-o", "peak", "spur", command, trace)
        peak = float(Path("peak").read_text()) / 1024
        show(f"`spur {command}`, in {seconds:.0f} s", peak, "MiB", (), against(peak / BUDGET_MIB, "the budget", 1))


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
        report = cpu_seconds("/usr/bin/time", "-f", "%M", "-o", "peak", "spur", "report", trace, "-o", "report.html")
        show(f"{ranks:,} ranks, {info(trace)['records']:,} records", report, "s", (),
             f"{report / waits:.2f} x `spur waits`; {Path('report.html').stat().st_size / 1e6:.1f} MB (limit 10); "
             f"{float(Path('peak').read_text()) / 1024:.0f} MiB")
