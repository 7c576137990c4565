"""Copies a data folder's catalog and blobs as they are at one moment, and takes no lock to do it."""

import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from resight.errors import StoreError
from resight.storage.blobs import FORMAT_VERSION, video_folder
from resight.storage.catalog.database import BUSY_TIMEOUT_S
from resight.v1.video_pb2 import STATUS_DELETED, STATUS_DONE

CATALOG, BLOBS = "catalog.sqlite", "blobs"
ROUNDS = 20
"""Each round copies only what the one before left, so a second is short and a third is rare."""

Revision = tuple[str, int]
"""A video's id, and the revision that its blobs lie under."""


def take(data: Path, copy: Path) -> None:
    """Blobs are written before the catalog names them, and swept only once it has stopped naming them.

    So a revision that is still current after its blobs were copied has lost none. If one is not, the
    snapshot is out of date, and another is taken.
    """
    copied: set[Revision] = set()
    whole: set[Revision] = set()
    for _ in range(ROUNDS):
        _copy_other_blobs(data, copy)  # a submission leaves the inbox as soon as its video is done
        _copy_catalog(data, copy)
        _copy_other_blobs(data, copy)
        wanted = statuses(copy)
        for revision in copied - wanted.keys():
            with suppress(FileNotFoundError):
                shutil.rmtree(copy / _blobs_of(revision))
        copied = set(wanted)
        for revision in copied - whole:
            _copy_files(data / _blobs_of(revision), copy / _blobs_of(revision))
        overtaken = copied - whole - statuses(data).keys()
        if not overtaken:
            return
        whole |= {revision for revision in copied - overtaken if wanted[revision] == STATUS_DONE}
    raise StoreError("videos are being replaced or deleted faster than they can be copied: try again later")


def statuses(folder: Path) -> dict[Revision, int]:
    """Of the videos that are not deleted."""
    query = "SELECT video_id, revision, status FROM videos WHERE status != ?"
    with closing(_connect(folder)) as catalog:
        rows = catalog.execute(query, [STATUS_DELETED])
        return {(video_id, revision): status for video_id, revision, status in rows}


def _connect(folder: Path) -> sqlite3.Connection:
    """Not through Catalog, which would migrate what is being saved before an upgrade."""
    return sqlite3.connect(folder / CATALOG, timeout=BUSY_TIMEOUT_S)


def _copy_catalog(data: Path, copy: Path) -> None:
    """Unlike a copy of its pages, this leaves behind the freed bytes of deleted videos."""
    (copy / CATALOG).unlink(missing_ok=True)
    with closing(_connect(data)) as catalog:
        catalog.execute("VACUUM INTO CAST(? AS TEXT)", [bytes(copy / CATALOG)])


def _copy_other_blobs(data: Path, copy: Path) -> None:
    for kind in (data / BLOBS / f"v{FORMAT_VERSION}").glob("*"):
        if kind.name != "videos":
            _copy_files(kind, copy / kind.relative_to(data))


def _copy_files(source: Path, target: Path) -> None:
    """A blob never changes, and may vanish. One that is still being written has a # in its name.

    No blob is hidden, so a hidden file is another program's.
    """
    if source.name.startswith("."):
        return
    with suppress(FileNotFoundError):
        if source.is_dir():
            for child in source.iterdir():
                _copy_files(child, target / child.name)
        elif "#" not in source.name and source.exists() and not target.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, target)


def _blobs_of(revision: Revision) -> Path:
    video_id, number = revision
    return Path(BLOBS, video_folder(video_id), str(number))
