"""Which files a list of paths stands for."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from resight.storage import files

VIDEO_SUFFIXES = frozenset(
    (
        *(".mp4", ".m4v", ".mov", ".qt", ".3gp", ".3g2", ".f4v", ".mkv", ".webm", ".avi", ".divx", ".flv"),
        *(".mpg", ".mpeg", ".m2v", ".vob", ".ts", ".mts", ".m2ts", ".wmv", ".asf", ".ogv", ".mxf", ".gif"),
        *(".dv", ".rm", ".rmvb", ".y4m", ".ivf", ".h264", ".hevc"),
    )
)
PICTURE_SUFFIXES = frozenset(
    (
        *(".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".apng", ".webp", ".avif", ".avifs"),
        *(".heic", ".heics", ".heif", ".heifs", ".hif", ".bmp", ".tif", ".tiff"),
    )
)
SUFFIXES = VIDEO_SUFFIXES | PICTURE_SUFFIXES
"""They choose among a folder's files. What a file holds is told by its content."""


@dataclass
class Discovery:
    paths: list[Path] = field(default_factory=list)
    """As typed, each file once. A path that cannot be read is listed, so that it gets a status."""
    skipped: int = 0
    """Entries of folders that are hidden, or have none of the suffixes."""


def discover(paths: Iterable[Path], suffixes: frozenset[str] = SUFFIXES) -> Discovery:
    """Take files as they are, and walk folders in order of name, following links."""
    found = Discovery()
    seen: set[str] = set()

    def visit(path: Path) -> None:
        if (uri := files.uri_of(path)) in seen:
            return
        seen.add(uri)
        try:
            entries = sorted(path.iterdir())
        except OSError:
            found.paths.append(path)
            return
        for entry in entries:
            wanted = entry.suffix.lower() in suffixes or os.path.isdir(entry)
            if wanted and not entry.name.startswith("."):
                visit(entry)
            else:
                found.skipped += 1

    for path in paths:
        visit(path)
    return found
