"""Notices that a collection's files were removed, cut or replaced, which Edge may answer with no hits."""

import json
import os
import zlib
from collections.abc import Iterable
from contextlib import suppress
from operator import attrgetter
from pathlib import Path

NAME = "inventory.json"
HEAD_BYTES = 16 << 10
"""A checksum covers this much of a file. Most files are far larger, and mostly zeros."""
_NEVER_WRITTEN_AGAIN = "edge_config.json"


class DamagedCollectionError(Exception):
    """A collection's files are not as they were left, and it cannot be opened."""


class DisturbedError(Exception):
    """An open collection's files were changed from outside, so what is in memory no longer fits them."""


class Inventory:
    """Lists the files of an open collection. While a segment is listed, Edge only ever lengthens them."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._seen: dict[str, os.stat_result] = {}

    def check_stored(self) -> None:
        """Call this before opening. A collection that has no inventory is taken on trust."""
        try:
            stored = dict(json.loads((self._folder / NAME).read_bytes()))
            files = [(self._folder / name, size, checksum) for name, (size, checksum) in stored.items()]
        except (FileNotFoundError, TypeError, ValueError):
            return
        for path, size, checksum in files:
            if not path.is_file() or path.stat().st_size < size or checksum not in (None, _checksum(path)):
                raise DamagedCollectionError(f"{path} is missing, cut short or changed")

    def take(self, roots: Iterable[str], closing: bool = False) -> None:
        """Note the files under these names. Checksums hold only once nothing more is written: `closing`."""
        paths = (path for root in roots for path in (self._folder / root, *(self._folder / root).rglob("*")))
        seen = {str(path): path.stat() for path in paths if _only_grows(path) and path.is_file()}
        listed = {
            os.path.relpath(path, self._folder): (
                0 if path.endswith(".json") else status.st_size,
                _checksum(Path(path)) if closing else None,
            )
            for path, status in seen.items()
        }
        self._seen = seen
        draft = self._folder / f"{NAME}.new"
        with suppress(OSError):  # on a full disk a lookup must still be answered
            (self._folder / NAME).unlink(missing_ok=True)
            draft.write_text(json.dumps(listed))
            draft.replace(self._folder / NAME)

    def check_open(self) -> None:
        if path := self.disturbance():
            raise DisturbedError(f"{path} was removed, cut short or replaced")

    def disturbance(self) -> str | None:
        """Name the first file that was removed, cut short or replaced since the inventory was taken."""
        for path, then in self._seen.items():
            try:
                now = os.stat(path)  # noqa: PTH116 (it is asked for every upload, and a Path is slower)
            except FileNotFoundError:
                return path
            is_cut = now.st_size < then.st_size and not path.endswith(".json")
            if is_cut or (path.endswith(_NEVER_WRITTEN_AGAIN) and _is_rewritten(then, now)):
                return path
        return None


def _is_rewritten(then: os.stat_result, now: os.stat_result) -> bool:
    """A copy may keep its original's time of modification. A new owner, mode or hard link does no harm."""
    details = attrgetter("st_uid", "st_gid", "st_mode", "st_nlink")
    return now.st_ctime_ns != then.st_ctime_ns and details(now) == details(then)


def _only_grows(path: Path) -> bool:
    """Logs come and go, and so do the hidden files of other programs."""
    return path.parent.name != "wal" and "journal" not in path.name and not path.name.startswith(".")


def _checksum(path: Path) -> int:
    with path.open("rb") as file:
        return zlib.crc32(file.read(HEAD_BYTES))
