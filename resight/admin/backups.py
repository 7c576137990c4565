"""Backs an embedded data folder up, and restores it. The index is not kept: a restore rebuilds it."""

import hashlib
import logging
import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field, ValidationError

from resight.admin.reindex import reindex
from resight.errors import ResightError, StoreError
from resight.settings import Settings
from resight.storage.blobs import FORMAT_VERSION, video_folder
from resight.storage.catalog.database import BUSY_TIMEOUT_S, FILE_NAME, damage_of
from resight.storage.stores import Stores
from resight.v1.video_pb2 import STATUS_DELETED, STATUS_DONE, STATUS_PENDING, STATUS_UNSPECIFIED

logger = logging.getLogger(__name__)

MANIFEST = "backup.json"
DRAFT = ".unfinished"

PathInside = Annotated[str, Field(pattern=r"^[^./][^/]*(/[^./][^/]*)*$")]
CATALOG, BLOBS = FILE_NAME, "blobs"
ROUNDS = 20
"""A snapshot is tried this often. Each round copies only what the last one left, so a third is rare."""
Revision = tuple[str, int]
"""A revision is a video's id, and the number that its blobs lie under."""


class BackupManifest(BaseModel):
    """Lists a backup's files. It is written last, so a folder that has one is complete."""

    format: Literal[1] = 1
    videos: int
    pending: int
    sha256: dict[PathInside, str]


def back_up(settings: Settings, backup: Path) -> BackupManifest:
    """Write a backup, while other processes go on working. A video that is in flight is saved as pending."""
    _check_embedded(settings)
    if not os.access(settings.data / CATALOG, os.R_OK):
        raise ResightError(f"no catalog can be read in {settings.data}: name the data folder with --data")
    if backup.resolve().is_relative_to(settings.data):
        raise ResightError(f"a backup cannot lie inside the data folder, {settings.data}")
    with _draft_of(backup, last=MANIFEST) as draft:
        _take_snapshot(settings.data, draft)
        statuses = [status for status in _statuses(draft).values() if status != STATUS_UNSPECIFIED]
        files = sorted(file for file in draft.rglob("*") if file.is_file())
        manifest = BackupManifest(
            videos=len(statuses),
            pending=statuses.count(STATUS_PENDING),
            sha256={file.relative_to(draft).as_posix(): _sync_and_hash(file) for file in files},
        )
        (draft / MANIFEST).write_text(manifest.model_dump_json(indent=1))
        _sync_and_hash(draft / MANIFEST)
    return manifest


def restore(settings: Settings, backup: Path) -> BackupManifest:
    """Fill an empty data folder from a backup.

    A damaged catalog restores nothing. A damaged blob is left out, and its video or entry is set aside.
    """
    _check_embedded(settings)
    try:
        manifest = BackupManifest.model_validate_json((backup / MANIFEST).read_bytes())
    except OSError as error:
        raise ResightError(f"{backup} is not a whole backup: {MANIFEST}: {error.strerror}") from error
    except ValidationError as error:
        raise ResightError(f"{backup / MANIFEST} is damaged, or from a newer resight") from error
    with _draft_of(settings.data, last=CATALOG) as draft:
        for name, sha256 in manifest.sha256.items():
            if fault := _copy_if_whole(backup / name, draft / name, sha256):
                if name == CATALOG:
                    raise ResightError(f"the backup is damaged: {name} {fault}")
                logger.warning("The backup's %s %s, and is left out.", name, fault)
        in_draft = settings.model_copy(update={"data": draft})
        with closing(Stores(in_draft)) as stores:
            reindex(in_draft, stores, from_scratch=True)
    return manifest


def _copy_if_whole(source: Path, target: Path, sha256: str) -> str:
    """Say what is wrong with a file, or nothing once it is copied."""
    if not source.exists():
        return "is missing"
    target.parent.mkdir(parents=True, exist_ok=True)
    if _sync_and_hash(shutil.copyfile(source, target)) == sha256:
        return ""
    target.unlink()
    return "has changed"


def _check_embedded(settings: Settings) -> None:
    if elsewhere := [store for store in ("catalog", "blobs") if getattr(settings, store)]:
        raise ResightError(
            f"a setting puts the {' and the '.join(elsewhere)} outside the data folder: "
            "use that store's own tools, as docs/guides/operator.md describes"
        )


@contextmanager
def _draft_of(folder: Path, last: str) -> Iterator[Path]:
    """Yield a draft, whose contents move up into an empty folder once they are whole.

    The folder itself is never renamed, since it may be a mount point.
    """
    draft = folder / DRAFT
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if any(entry.name not in (DRAFT, "lost+found") for entry in folder.iterdir()):
            raise ResightError(f"{folder} is not empty: choose a new folder")
        shutil.rmtree(draft, ignore_errors=True)  # left by a run that was killed
        draft.mkdir()
        try:
            yield draft
            for entry in sorted(draft.iterdir(), key=lambda entry: entry.name == last):
                entry.rename(folder / entry.name)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
    except (OSError, sqlite3.Error) as error:
        raise damage_of(error) or ResightError(f"cannot fill {folder}: {error}") from error


def _sync_and_hash(path: Path) -> str:
    with path.open("rb") as file:
        os.fsync(file.fileno())
        return hashlib.file_digest(file, "sha256").hexdigest()


def _take_snapshot(data: Path, copy: Path) -> None:
    """Copy the catalog and the blobs as they are at one moment, without taking a lock.

    Blobs are written before the catalog names them, and swept only once it has stopped naming them. So a
    revision that is still current after its blobs were copied has lost none. If one is not, the snapshot
    is out of date, and another is taken.
    """
    copied: set[Revision] = set()
    whole: set[Revision] = set()
    for _ in range(ROUNDS):
        _copy_other_blobs(data, copy)  # a submission leaves the inbox as soon as its video is done
        _copy_catalog(data, copy)
        _copy_other_blobs(data, copy)
        wanted = _statuses(copy)
        for revision in copied - wanted.keys():
            with suppress(FileNotFoundError):
                shutil.rmtree(copy / _blobs_of(revision))
        copied = set(wanted)
        for revision in copied - whole:
            _copy_files(data / _blobs_of(revision), copy / _blobs_of(revision))
        superseded = copied - whole - _statuses(data).keys()
        if not superseded:
            return
        whole |= {revision for revision in copied - superseded if wanted[revision] == STATUS_DONE}
    raise StoreError("videos are being replaced or deleted faster than they can be copied: try again later")


def _statuses(folder: Path) -> dict[Revision, int]:
    """Return the status of each video that is not deleted."""
    query = "SELECT video_id, revision, status FROM videos WHERE status != ?"
    with closing(_connect(folder)) as catalog:
        rows = catalog.execute(query, [STATUS_DELETED])
        return {(video_id, revision): status for video_id, revision, status in rows}


def _connect(folder: Path) -> sqlite3.Connection:
    """Open the file directly, since Catalog would migrate what is being saved before an upgrade."""
    return sqlite3.connect(folder / CATALOG, timeout=BUSY_TIMEOUT_S)


def _copy_catalog(data: Path, copy: Path) -> None:
    """Copy the rows and not the pages, which leaves behind the freed bytes of deleted videos."""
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
