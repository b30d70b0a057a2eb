"""The size of traces, and the time to seal them."""
import json
from pathlib import Path

from common import (REPEATS, STEPS, against, alternate, cpu_seconds, info, lammps_input, printed_number, record_lammps,
                    run, show)

WITHOUT_CODE_BYTES = 3.0  # a record of this run in the first release, which had neither


def bytes_in(folder: str, pattern: str) -> int:
    return sum(path.stat().st_size for path in Path(folder).rglob(pattern) if path.is_file())


def frame_bytes_in(folder: str) -> int:
    lister = Path(__file__).resolve().parents[2] / "tests/end_to_end/journal_log.py"
    lines = run("python3", str(lister), "frame", *map(str, Path(folder).glob("journal/*.process"))).splitlines()
    return sum(int(line.split()[1]) for line in lines)


def seal_copy(journal: str, *options: str) -> float:
    run("rm", "-rf", "copy")
    run("cp", "-r", journal, "copy")
    return cpu_seconds("spur", "seal", "--jobs", "1", *options, "copy")


def sizes() -> None:
    journal, archive_path, plain_path, records = record_lammps(2)
    print(f"\nSize (LAMMPS melt, {STEPS} steps, 2 ranks, {records} records)")
    plain = info(plain_path)["bytes"] / records
    archive = info(archive_path)["bytes"] / records
    frames = frame_bytes_in(journal) / records
    show("plain OTF2", plain, "B/record")
    show("compressed archive", archive, "B/record", (), against(archive / plain, "plain", 0.3))
    kinds = json.loads(run("spur", "info", archive_path, "--format", "json"))["records_by_kind"]
    with_code = archive * records / (records - kinds["sample"] - kinds["counter"])
    show("the same, by record other than samples", with_code, "B/record", (),
         against(with_code / WITHOUT_CODE_BYTES, "without callers and samples", 1.25))
    show("journal, frames", frames, "B/record", (), against(frames / plain, "plain", 0.125))
    show("journal, with its fixed-size rings", info(journal)["bytes"] / records, "B/record")
    seal_copy(journal, "--keep-journal")
    kept = bytes_in("copy/journal.kept", "*") / records
    show("journal of --keep-journal, all files", kept, "B/record", (), against(kept / plain, "plain", 0.125))
    usual_s = seal_copy(journal)
    for level in ("1", "9", "19"):
        seconds = seal_copy(journal, "--level", level)
        show(f"archive at --level {level}", info("copy")["bytes"] / records, "B/record", (),
             f"in {seconds / usual_s:.1f} x the usual time")
    for resolution in ("100ns", "1us"):
        run("spur", "record", "--keep-journal", "--resolution", resolution, "-o", resolution, "--",
            "mpirun", "-np", "2", *lammps_input(STEPS))
        kept = bytes_in(f"{resolution}/journal.kept", "*")
        show(f"--resolution {resolution}, kept journal", kept / records, "B/record")
        show("and archive", (bytes_in(resolution, "*") - kept) / records, "B/record")


def sealing() -> None:
    journal, _, _, records = record_lammps(16)
    print(f"\nSealing, one core (CPU time, LAMMPS melt, 16 ranks, {records} records)")

    def seconds(who: str) -> float:
        if who == "spur":
            return seal_copy(journal)
        run("rm", "-rf", "written")
        writing = printed_number("libotf2_writer", journal, "written")
        return writing + cpu_seconds("zstd", "-3", "--single-thread", "--quiet", "-r", "written")

    peer, spur = alternate(seconds, [["peer"], ["spur"]], REPEATS)
    show("libotf2's writer, then zstd -3", min(peer) / records * 1e9, "ns/record", peer)
    show("spur seal", min(spur) / records * 1e9, "ns/record", spur, against(min(spur) / min(peer), "the two", 1))
