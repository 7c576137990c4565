"""Backs an embedded data folder up, and restores it. The index is not kept: a restore rebuilds it."""

import hashlib
import logging
import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field, ValidationError

from resight.admin import snapshots
from resight.admin.snapshots import CATALOG
from resight.errors import ResightError
from resight.library import Library
from resight.settings import Settings
from resight.storage.catalog.database import damage_of
from resight.v1.video_pb2 import STATUS_PENDING, STATUS_UNSPECIFIED

logger = logging.getLogger(__name__)

MANIFEST = "backup.json"
DRAFT = ".unfinished"

PathInside = Annotated[str, Field(pattern=r"^[^./][^/]*(/[^./][^/]*)*$")]


class Manifest(BaseModel):
    """It arrives last, so a folder that has one is complete."""

    format: Literal[1] = 1
    videos: int
    pending: int
    sha256: dict[PathInside, str]


def back_up(settings: Settings, backup: Path) -> Manifest:
    """Other processes may go on writing. A video that is in hand is saved as pending."""
    _check_embedded(settings)
    if not os.access(settings.data / CATALOG, os.R_OK):
        raise ResightError(f"no catalog can be read in {settings.data}: name the data folder with --data")
    if backup.resolve().is_relative_to(settings.data):
        raise ResightError(f"a backup cannot lie inside the data folder, {settings.data}")
    with _filling(backup, last=MANIFEST) as draft:
        snapshots.take(settings.data, draft)
        statuses = [status for status in snapshots.statuses(draft).values() if status != STATUS_UNSPECIFIED]
        files = sorted(file for file in draft.rglob("*") if file.is_file())
        manifest = Manifest(
            videos=len(statuses),
            pending=statuses.count(STATUS_PENDING),
            sha256={file.relative_to(draft).as_posix(): _sync_and_hash(file) for file in files},
        )
        (draft / MANIFEST).write_text(manifest.model_dump_json(indent=1))
        _sync_and_hash(draft / MANIFEST)
    return manifest


def restore(settings: Settings, backup: Path) -> Manifest:
    """A damaged catalog restores nothing. A damaged blob is left out, and its video or entry is set aside."""
    _check_embedded(settings)
    try:
        manifest = Manifest.model_validate_json((backup / MANIFEST).read_bytes())
    except OSError as error:
        raise ResightError(f"{backup} is not a whole backup: {MANIFEST}: {error.strerror}") from error
    except ValidationError as error:
        raise ResightError(f"{backup / MANIFEST} is damaged, or from a newer resight") from error
    with _filling(settings.data, last=CATALOG) as draft:
        for name, sha256 in manifest.sha256.items():
            if fault := _copy_if_whole(backup / name, draft / name, sha256):
                if name == CATALOG:
                    raise ResightError(f"the backup is damaged: {name} {fault}")
                logger.warning("The backup's %s %s, and is left out.", name, fault)
        with Library(settings.model_copy(update={"data": draft})) as library:
            library.reindex(from_scratch=True)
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
            "use that store's own tools, as docs/operations.md describes"
        )


@contextmanager
def _filling(folder: Path, last: str) -> Iterator[Path]:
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
