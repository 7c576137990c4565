"""Finds where a JPEG ends, since cameras append other pictures and clips, and some omit the end marker."""

import re
from collections.abc import Iterator

START = b"\xff\xd8\xff"
END = b"\xff\xd9"
START_OF_SCAN = 0xDA
BETWEEN_SCANS = frozenset((0xC4, 0xCC, START_OF_SCAN, 0xDB, 0xDC, 0xDD, *range(0xE0, 0xF0), 0xFE))
"""The markers that may follow a scan: tables, another scan, and metadata."""

_MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")
_CLIP = re.compile(rb"\0\0\0.ftyp(mp4|iso|qt  |avc1|3gp|M4V |MSNV)", re.S)
_NEXT_PICTURE = re.compile(rb"\xff\xd8\xff[\xc4\xdb\xe0-\xef\xfe]")


def picture_end(data: bytes, start: int = 0) -> int:
    """The offset of a JPEG's end marker, or of the first thing that cannot belong to the picture."""
    offset, has_scan = start + 2, False
    while marker := _MARKER.search(data, offset):
        code = marker[0][1]
        if has_scan and (clip := _CLIP.search(data, offset, marker.start())):
            return clip.start()
        if marker[0] == END or (has_scan and code not in BETWEEN_SCANS):
            return marker.start()
        has_scan |= code == START_OF_SCAN
        offset = _segment_end(data, marker.end())
    return len(data)


def clip_start(data: bytes) -> int | None:
    """The offset of the MP4 file that a motion photo carries, which may also be a HEIC or AVIF file."""
    found = _CLIP.search(data, 1)
    return found.start() if found else None


def picture_starts(data: bytes) -> Iterator[int]:
    """The offsets of the JPEGs that a file holds one after another, as an MPO file does."""
    start = 0
    while True:
        yield start
        found = _NEXT_PICTURE.finditer(data, picture_end(data, start))
        # Any long trailer holds those four bytes by chance, but seldom a marker where their segment ends.
        starts = (each.start() for each in found if data.startswith(b"\xff", _segment_end(data, each.end())))
        if not (start := next(starts, 0)):
            return


def _segment_end(data: bytes, length_offset: int) -> int:
    return length_offset + int.from_bytes(data[length_offset : length_offset + 2])
