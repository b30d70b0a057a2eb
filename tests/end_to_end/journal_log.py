"""journal_log.py KIND FILE...: lists the parts of the files of a journal's processes, without any of spur's code.

Each line has a part's offset, its size and its kind. KIND is one of header, entry, ring, frame, totals and tail, or
all. With pid, a line is the id of a process.
"""

import struct
import sys
from pathlib import Path
from typing import Iterator, NamedTuple

HEADER_BYTES = 296
FRAME_HEADER_BYTES = 72
ENTRY_AREA = 24


class Part(NamedTuple):
    offset: int
    size: int
    kind: str


def varints(content: bytes) -> Iterator[int]:
    value = shift = 0
    for byte in content:
        value, shift = value | (byte & 0x7F) << shift, shift + 7
        if byte < 0x80:
            yield value
            value = shift = 0


def items(content: bytes, at: int, end: int) -> Iterator[Part]:
    while at < end:
        if content[at:at + 4] == b"sfrm":
            size = FRAME_HEADER_BYTES + sum(struct.unpack_from("<5I", content, at + 48))
            yield Part(at, size, "frame")
        else:
            size = 8 + struct.unpack_from("<I", content, at)[0]
            yield Part(at, size, "entry")
            if content[at + 8] == ENTRY_AREA:
                size, ring_bytes = [*varints(content[at + 10:at + size]), 0][:2]
                if ring_bytes:
                    yield Part(at + size - ring_bytes, ring_bytes, "ring")
        at += size


def parts(content: bytes) -> Iterator[Part]:
    if len(content) < HEADER_BYTES or not content.startswith(b"spurjrnl"):
        return
    yield Part(0, HEADER_BYTES, "header")
    start, end, totals_count = struct.unpack_from("<16xQ16xQ80xQ", content)
    yield from items(content, start, end)
    areas = list(struct.iter_unpack("<QQ", content[136:HEADER_BYTES]))
    yield from (Part(at, size, "totals") for at, size in [areas[totals_count % 2]] if totals_count)
    yield from (Part(at, size, "tail") for at, size in areas[2:] if size)


def main(kind: str, paths: list[str]) -> None:
    for content in (Path(path).read_bytes() for path in paths):
        for part in parts(content):
            if kind in (part.kind, "all"):
                print(*part)
            elif kind == "pid" and part.kind == "entry":
                print(next(varints(content[part.offset + 10:part.offset + part.size])))
                break


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
