"""seeds.py SPUR OUT TRACE...: writes the first inputs of each fuzzer into OUT/NAME, from real traces.

Each fuzzer's source says what its inputs look like.
"""

import struct
import subprocess
import sys
from pathlib import Path
from typing import Iterator

NEXT_FILE = b"\xf7<file>"
NEXT_PIECE = b"\xf7<piece>"
COMMANDS = 20
SEALS = 240
MOST_SLOTS = 150
RING_SLOTS = 16368
FRAME_HEADER_BYTES = 72
CHUNK_BYTES = 256 * 1024

FILTER = b"""\xef\xbb\xbf# all but the solver
SCOREP_FILE_NAMES_BEGIN EXCLUDE */mpi/* INCLUDE src/solve.c? SCOREP_FILE_NAMES_END
SCOREP_REGION_NAMES_BEGIN\r
  EXCLUDE * a\\ b [a-c]* \\#x INCLUDE MANGLED _Z5solve* DEMANGLED main
SCOREP_REGION_NAMES_END
"""


def unpack(packed: bytes) -> bytes:
    return subprocess.run(["zstd", "-dc"], input=packed, stdout=subprocess.PIPE, check=True).stdout if packed else b""


def entries(path: Path) -> bytes:
    content = path.read_bytes() if path.exists() else b""
    bodies = []
    while content:
        (size,) = struct.unpack_from("<I", content)
        bodies.append(content[8:8 + size])
        content = content[8 + size:]
    return NEXT_PIECE.join(bodies)


def frames(path: Path) -> Iterator[list[bytes]]:
    """The header and the columns of each."""
    content = path.read_bytes()
    while content:
        pieces, at = [content[:FRAME_HEADER_BYTES]], FRAME_HEADER_BYTES
        for size in struct.unpack_from("<5I", content, 48):
            pieces.append(unpack(content[at:at + size]))
            at += size
        yield pieces
        content = content[at:]


def varints(content: bytes) -> Iterator[int]:
    value = shift = 0
    for byte in content:
        value, shift = value | (byte & 0x7F) << shift, shift + 7
        if byte < 0x80:
            yield value
            value = shift = 0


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


def own_rings(content: bytes) -> Iterator[bytes]:
    first, stride, count = struct.unpack_from("<QQI", content, 16)
    for at in range(first, first + count * stride, stride):
        used, thread, first_slot = struct.unpack_from("<IIQ", content, at)
        tags = struct.unpack_from(f"<{RING_SLOTS}I", content, at + 64)
        values = struct.unpack_from(f"<{RING_SLOTS}Q", content, at + 64 + 4 * RING_SLOTS)
        slots = list(zip(tags, values))[:min(used, MOST_SLOTS)]
        yield struct.pack("<IQ", thread, first_slot) + b"".join(struct.pack("<IQ", *slot) for slot in slots)


def process(ring: Path, as_rings: bool) -> bytes:
    """Rings are easier to mutate than columns, so a frame may stand in for its thread's ring."""
    content = ring.read_bytes()
    own_frames = list(frames(ring.with_suffix(".frames")))[:3]
    rings = list(own_rings(content))
    if as_rings and own_frames:
        rings, own_frames = [ring_of_frame(frame) for frame in own_frames if frame[0][16:24] == bytes(8)], []
    # The fuzzer adds the files' sizes to the counts of whole bytes.
    header = content[:32] + struct.pack("<I", len(rings)) + content[36:40] + bytes(16) + content[56:128]
    small = [piece for frame in own_frames if len(frame[1]) < 8000 for piece in frame]
    return NEXT_FILE.join([NEXT_PIECE.join([header] + rings), NEXT_PIECE.join(small),
                           entries(ring.with_suffix(".names")), entries(ring.with_suffix(".symbols"))])


def journal_inputs(trace: Path) -> Iterator[bytes]:
    # The ranks of one job have neighbouring process ids.
    rings = sorted(trace.glob("journal/*/*.ring"), key=lambda path: int(path.stem.split("-")[-2]))
    for first in range(0, len(rings), 3):
        for as_rings in (False, True):
            body = NEXT_FILE.join(process(ring, as_rings) for ring in rings[first:first + 3])
            for command in [SEALS] + list(range(as_rings, COMMANDS, 2)):
                yield bytes([command]) + body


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
