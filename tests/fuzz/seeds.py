"""seeds.py SPUR OUT TRACE...: writes the first inputs of each fuzzer into OUT/NAME, from real traces.

Each fuzzer's source says what its inputs look like.
"""

import struct
import subprocess
import sys
from itertools import islice
from pathlib import Path
from typing import Iterable, Iterator

from journal_log import ENTRY_AREA, FRAME_HEADER_BYTES, Part, items, parts, varints

NEXT_FILE = b"\xf7<file>"
NEXT_PIECE = b"\xf7<piece>"
COMMANDS = 20
SEALS = 240
MOST_SLOTS = 150
RING_SLOTS = 16368
PAGE_BYTES = 4096
RING_BYTES = 196608
CHUNK_BYTES = 256 * 1024

FILTER = b"""\xef\xbb\xbf# all but the solver
SCOREP_FILE_NAMES_BEGIN EXCLUDE */mpi/* INCLUDE src/solve.c? SCOREP_FILE_NAMES_END
SCOREP_REGION_NAMES_BEGIN\r
  EXCLUDE * a\\ b [a-c]* \\#x INCLUDE MANGLED _Z5solve* DEMANGLED main
SCOREP_REGION_NAMES_END
"""


def unpack(packed: bytes) -> bytes:
    return subprocess.run(["zstd", "-dc"], input=packed, stdout=subprocess.PIPE, check=True).stdout if packed else b""


def read(path: Path) -> bytes:
    return path.read_bytes() if path.exists() else b""


def pieces_of(content: bytes, part: Part) -> list[bytes]:
    """The body of an entry, or the header and the columns of a frame."""
    if part.kind == "entry":
        return [content[part.offset + 8:part.offset + part.size]]
    at = part.offset + FRAME_HEADER_BYTES
    pieces = [content[part.offset:at]]
    for size in struct.unpack_from("<5I", content, part.offset + 48):
        pieces.append(unpack(content[at:at + size]))
        at += size
    return pieces


def pieces_in(content: bytes) -> Iterator[list[bytes]]:
    return (pieces_of(content, part) for part in items(content, 0, len(content)))


def joined(lists: Iterable[list[bytes]]) -> bytes:
    return NEXT_PIECE.join(piece for pieces in lists for piece in pieces)


def ring_of_frame(frame: list[bytes]) -> bytes:
    thread, _, first_slot, time = struct.unpack_from("<IIQQ", frame[0], 8)
    steps, longs, values = zip(frame[2], frame[3]), varints(frame[4]), varints(frame[5])
    ring = struct.pack("<IQ", thread, first_slot)
    for (tag,) in list(struct.iter_unpack("<I", frame[1]))[:MOST_SLOTS]:
        if tag & 0x80:
            low, high = next(steps)
            time = (time + ((next(longs) if high == 0xFF else high) << 8 | low)) % 2**64
        ring += struct.pack("<IQ", tag, time if tag & 0x80 else next(values))
    return ring


def ring_at(content: bytes, at: int) -> bytes:
    used, thread, first_slot = struct.unpack_from("<IIQ", content, at)
    tags = struct.unpack_from(f"<{RING_SLOTS}I", content, at + 64)
    values = struct.unpack_from(f"<{RING_SLOTS}Q", content, at + 64 + 4 * RING_SLOTS)
    slots = list(zip(tags, values))[:min(used, MOST_SLOTS)]
    return struct.pack("<IQ", thread, first_slot) + b"".join(struct.pack("<IQ", *slot) for slot in slots)


def stored_parts(path: Path) -> tuple[list[bytes], dict[str, bytes]]:
    """The rings, and the bytes of the other parts by their kinds."""
    content = path.read_bytes()
    stored = dict.fromkeys(("frame", "entry", "tail", "totals"), b"")
    if path.suffix == ".ring":
        first, stride, count = struct.unpack_from("<QQI", content, 16)
        stored.update(frame=read(path.with_suffix(".frames")), entry=read(path.with_suffix(".names")))
        return [ring_at(content, first + number * stride) for number in range(count)], stored
    for at, size, kind in parts(content):
        if kind in stored and not (kind == "entry" and content[at + 8] == ENTRY_AREA):
            stored[kind] += content[at:at + size]
    return [ring_at(content, part.offset) for part in parts(content) if part.kind == "ring"], stored


def process(path: Path, version: int, as_rings: bool) -> bytes:
    """Rings are easier to mutate than columns, so a frame may stand in for its thread's ring."""
    rings, stored = stored_parts(path)
    frames, tail = (list(islice(pieces_in(stored[kind]), 3)) for kind in ("frame", "tail"))
    if as_rings and frames:
        rings, frames = [ring_of_frame(frame) for frame in frames if frame[0][16:24] == bytes(8)], []
    content = path.read_bytes()
    # The fuzzer adds the true numbers to the counts of whole bytes, and to the places of areas.
    header = (content[:8] + struct.pack("<I", version) + content[12:16] +
              struct.pack("<QQI", version * PAGE_BYTES, RING_BYTES, len(rings)) + content[36:40] + bytes(16) +
              content[56:136])
    frames, tail = ([frame for frame in some if len(frame[1]) < 8000] for some in (frames, tail))
    return NEXT_FILE.join(map(joined, [[[header], rings], frames, pieces_in(stored["entry"]),
                                       pieces_in(read(path.with_suffix(".symbols"))), tail,
                                       pieces_in(stored["totals"])]))


def journal_inputs(trace: Path) -> Iterator[bytes]:
    # The ranks of one job have neighbouring process ids.
    old = sorted(trace.glob("journal/*/*.ring"), key=lambda path: int(path.stem.split("-")[-2]))
    paths = old + sorted(trace.glob("journal/*.process"))
    for first in range(0, len(paths), 3):
        for as_rings in (False, True):
            bodies = [NEXT_FILE.join(process(path, version, as_rings) for path in paths[first:first + 3])
                      for version in ((1, 2) if old else (2,))]
            yield from (bytes([SEALS]) + body for body in bodies)
            for command in range(as_rings, COMMANDS, 2):
                yield bytes([command]) + bodies[command // 2 % len(bodies)]


def archive_inputs(trace: Path) -> Iterator[bytes]:
    files = [(trace / name).read_bytes() for name in ("traces.otf2", "traces.def")]
    for location in range(3):
        base = trace / "traces" / str(location)
        for events in base.parent.glob(f"{location}.evt*"):
            plain = unpack(events.read_bytes()) if events.suffix == ".zst" else events.read_bytes()
            files += [base.with_suffix(".def").read_bytes(), plain if len(plain) < CHUNK_BYTES // 16 else plain[:4000]]
    for command in range(COMMANDS):
        yield bytes([command, command % 2]) + NEXT_FILE.join(files)
    # A first chunk that is cut short makes a gap.
    files[3] = files[3][:len(files[3]) // 2] + NEXT_PIECE + files[3]
    for command in range(COMMANDS):
        yield bytes([command, 0]) + NEXT_FILE.join(files)


def summary_inputs(spur: str, trace: Path) -> Iterator[bytes]:
    for command in ("summary", "tree"):
        saved = [subprocess.run([spur, command, str(trace), "--format", "json", "--ranks", "0", "--to", end],
                                capture_output=True, check=True).stdout for end in ("10us", "100")]
        for options in range(4):
            yield bytes([options]) + NEXT_FILE.join(b"".join(text.split()) for text in saved)


def main(spur: str, out: Path, traces: list[Path]) -> None:
    inputs: dict[str, list[bytes]] = {"archive": [], "journal": [], "manifest": [], "summary": []}
    inputs["filter"] = [NEXT_FILE.join([FILTER, b"solve(int)", b"a,b[,]*;c"])]
    for trace in traces:
        inputs["journal"] += journal_inputs(trace)
        inputs["summary"] += summary_inputs(spur, trace)
        if (trace / "traces.otf2").exists():
            inputs["archive"] += archive_inputs(trace)
        for manifest in trace.glob("traces.manifest"):
            inputs["manifest"].append(manifest.read_bytes() + NEXT_FILE + (trace / "traces.def").read_bytes())
    for name, contents in inputs.items():
        (out / name).mkdir(parents=True)
        for number, content in enumerate(contents):
            (out / name / str(number)).write_bytes(content)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), [Path(trace) for trace in sys.argv[3:]])
