"""Finds damaged blobs, and sets aside the one video or entry that each belongs to."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from resight.damage import marks
from resight.errors import BlobsError, DamagedBlobError, VideoError
from resight.moderation.banks import entries
from resight.settings import Settings
from resight.storage.blobs import ENTRIES, VIDEOS, Blobs, is_verifiable, revision_folder, video_folder
from resight.storage.catalog import analyses, videos
from resight.storage.messages import WithKeyframes, places_in
from resight.storage.packs import read_keyframes
from resight.storage.retained_blobs import entry_folder, entry_of
from resight.storage.stores import Stores
from resight.v1.moderation_pb2 import KIND_SIGHTING
from resight.v1.upload_pb2 import Upload
from resight.v1.video_pb2 import STATUS_PENDING
from resight.videos import revisions

logger = logging.getLogger(__name__)

_Result = TypeVar("_Result")


def despite_damage(stores: Stores, work: Callable[[], _Result], own: Upload | None = None) -> _Result:
    """Do some work, and again without each video or entry that it finds damaged or gone.

    Damage to the video `own` is raised, since no other try would do better.
    """
    met: set[str] = set()
    while True:
        try:
            with stores.blobs.blaming():
                return work()
        except DamagedBlobError as error:
            if error.path in met or (own and error.path.startswith(f"{revision_folder(own)}/")):
                raise
            met.add(error.path)
            set_aside(stores, error)


def set_aside(stores: Stores, error: DamagedBlobError, video_id: str | None = None) -> None:
    """Record that the owner of a blob is damaged, unless it has gone. Naming a video saves a search."""
    folder, _, revision = error.path.rpartition("/")[0].rpartition("/")
    if entry_id := entry_of(error.path):
        if marks.mark_entry(stores.catalog, entry_id, error.path):
            logger.warning("The entry %s is damaged, and is set aside: %s", entry_id, error)
    elif folder.startswith(VIDEOS):
        for each in [video_id] if video_id else marks.videos_at(stores.catalog, int(revision)):
            if video_folder(each) == folder:
                _set_video_aside(stores, Upload(video_id=each, revision=int(revision)), error)


@contextmanager
def reading_video(stores: Stores, video_id: str) -> Iterator[None]:
    """Turn damage to a video's blobs into a VideoError that names the video, and set it aside."""
    try:
        yield
    except DamagedBlobError as error:
        set_aside(stores, error, video_id)
        raise VideoError(f"{video_id}: {_cause(error)}") from error


def set_aside_if_damaged(stores: Stores, video_id: str, thoroughly: bool = True) -> bool:
    """Check a video's blobs, and say whether one is damaged."""
    if error := damage_in(analyses.stored_features(stores.catalog, video_id), stores.blobs, thoroughly):
        set_aside(stores, error, video_id)
    return error is not None


def damage_in(contents: WithKeyframes, blobs: Blobs, thoroughly: bool = True) -> DamagedBlobError | None:
    """Return the first fault of the blobs that a message names. Unless `thoroughly`, it reads only sizes."""
    try:
        if path := cut_short(contents, blobs.size):
            return DamagedBlobError(path, "is cut short")
        if thoroughly:
            for path in _least_sizes(contents):
                blobs.get(path)
            list(read_keyframes(blobs, [each for each in contents.keyframes if not is_verifiable(each.blob)]))
    except DamagedBlobError as error:
        return error
    return None


def cut_short(contents: WithKeyframes, size_of: Callable[[str], int]) -> str | None:
    """Return the first blob that is too small for what a message places in it."""
    return next((path for path, size in _least_sizes(contents).items() if size_of(path) < size), None)


def require_blobs(settings: Settings, stores: Stores) -> None:
    """Call it before checking many blobs, so that a mistyped setting does not make them all seem missing."""
    if settings.blobs and stores.blobs.is_unused() and marks.has_blobs(stores.catalog):
        raise BlobsError("blobs: the store holds none of this catalog's blobs: check the setting blobs")


def damage_in_entry(entry_id: str, stores: Stores) -> DamagedBlobError | None:
    """Read all of an entry's blobs, and give the first fault."""
    entry = entries.by_id(stores.catalog, entry_id)
    if entry is None or (contents := marks.stored_contents(stores.catalog, entry_id)) is None:
        return None
    if entry.kind == KIND_SIGHTING and not contents.chunks:  # resight 0.1 gave its points no place
        from resight.moderation.signals.picture_examples import read_points

        try:
            read_points(entry_id, contents, stores.blobs)
        except DamagedBlobError as error:
            return error
    return damage_in(contents, stores.blobs)


class EntryWatch:
    """Compares the entries with a listing of their blobs, so that it reads only those that have changed."""

    def __init__(self, stores: Stores) -> None:
        self._stores = stores
        self._seen: dict[str, dict[str, int]] = {}

    def __call__(self) -> None:
        """Set damaged entries aside, and take back those whose blob has been put back. Blocks."""
        catalog, blobs = self._stores.catalog, self._stores.blobs
        for entry_id in marks.marked_entries(catalog):
            if damage_in_entry(entry_id, self._stores) is None:
                marks.unmark_entry(catalog, entry_id)
        if not (entry_ids := entries.all_ids(catalog)):
            return
        listed: dict[str, dict[str, int]] = defaultdict(dict)
        for path, size in blobs.sizes(ENTRIES).items():
            listed[path.rpartition("/")[0]][path] = size
        now = {entry_id: listed[entry_folder(entry_id)] for entry_id in entry_ids}
        for entry_id, sizes in now.items():
            if self._is_suspect(entry_id, sizes) and (error := damage_in_entry(entry_id, self._stores)):
                set_aside(self._stores, error)
        self._seen = now

    def _is_suspect(self, entry_id: str, sizes: dict[str, int]) -> bool:
        if (seen := self._seen.get(entry_id)) is not None:
            return sizes != seen
        contents = entries.contents_of(self._stores.catalog, entry_id)
        return contents is not None and bool(cut_short(contents, lambda path: sizes.get(path, 0)))


def _least_sizes(contents: WithKeyframes) -> dict[str, int]:
    sizes: dict[str, int] = {}
    for place in places_in(contents):
        sizes[place.blob] = max(place.offset + place.size, sizes.get(place.blob, 0))
    return sizes


def _cause(error: DamagedBlobError) -> str:
    return f"its stored data is damaged ({error}): ingest it again"


def _set_video_aside(stores: Stores, upload: Upload, error: DamagedBlobError) -> None:
    catalog, cause = stores.catalog, _cause(error)
    record = videos.record_of(catalog, upload.video_id)
    is_pending = record is not None and (record.status, record.revision) == (STATUS_PENDING, upload.revision)
    has_failed = is_pending and revisions.fail(catalog, upload, cause)
    if has_failed or marks.mark_video(catalog, upload.video_id, upload.revision, cause):
        logger.warning("The video %s is set aside: %s", upload.video_id, cause)
