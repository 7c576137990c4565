"""Finds the files of an ingest, and decides which are new, already in, or a clash of ids."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from resight.damage.blobs import set_aside_if_damaged
from resight.errors import VideoError
from resight.identifiers import ID_RULE, as_text, id_for_path, is_id
from resight.storage import files
from resight.storage.catalog import videos
from resight.storage.catalog.videos import Record
from resight.storage.files import Fingerprint
from resight.storage.stores import Stores
from resight.v1.upload_pb2 import Upload
from resight.v1.video_pb2 import STATUS_DONE, STATUS_FAILED, Outcome
from resight.videos import revisions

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
SOUND_SUFFIXES = frozenset(
    (
        *(".mp3", ".m4a", ".m4b", ".aac", ".wav", ".w64", ".flac", ".ogg", ".oga", ".opus", ".weba", ".mka"),
        *(".wma", ".aif", ".aiff", ".aifc", ".caf", ".amr", ".ac3"),
    )
)
SUFFIXES = VIDEO_SUFFIXES | PICTURE_SUFFIXES
"""They choose among a folder's files. What a file holds is told by its content."""


@dataclass
class Discovery:
    paths: list[Path] = field(default_factory=list)
    """The paths as typed, each file once. One that cannot be read is listed, so that it gets a status."""
    skipped: int = 0
    """The number of files in the folders that are hidden, or have none of the suffixes."""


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


class Admission:
    """Serves one ingest, from one thread."""

    def __init__(self, stores: Stores, max_bytes: int, id_prefix: str, replace: bool) -> None:
        self._stores, self._catalog = stores, stores.catalog
        self._max_bytes = max_bytes
        self._id_prefix = as_text(id_prefix)
        self._replace = replace
        # The catalog hears of an upload only when a worker takes it up.
        self._sent: dict[str, Path] = {}
        self.digests: dict[Path, str] = {}
        """The SHA-256 of each file that was read."""

    def admit(self, path: Path) -> Upload | Outcome:
        """Return the upload to process, or the outcome if there is nothing to process."""
        video_id = id_for_path(path, self._id_prefix)
        if not is_id(video_id):
            return _refused(video_id, f"a video's id, which is its path after --id-prefix, {ID_RULE}")
        uri = files.uri_of(path)
        if os.path.isdir(path):
            return _refused(video_id, "the folder cannot be read")
        stamp = files.stamp_of(path)
        at_path = sorted(videos.records_at(self._catalog, uri), key=lambda each: each.video_id != video_id)
        for record in at_path:
            if record.stamp == stamp and self._is_up_to_date(record):
                return _unchanged(record)

        # Under another prefix, new bytes at an old path are a new video.
        ours = [record for record in at_path if record.video_id.startswith(self._id_prefix)]
        holder = ours[0] if ours else videos.record_of(self._catalog, video_id)
        try:
            file = files.fingerprint(path, self._max_bytes)
        except VideoError as error:
            # A typing mistake leaves no trace, and a file that cannot be read displaces no results.
            if not os.path.lexists(path) or (_is_done(holder) and not self._replace):
                return _refused(video_id, str(error))
            return self._send(path, holder, video_id)

        self.digests[path] = file.sha256
        if same := self._same_video(path, file, holder):
            if not self._is_up_to_date(same):
                return self._send(path, same, video_id)
            if same.uri == uri or not files.still_holds(same.uri, same.fingerprint, self._max_bytes):
                revisions.relocate(self._catalog, same, uri, file.stamp)
            return _unchanged(same)
        if holder and _is_done(holder) and not self._replace:
            return _refused(holder.video_id, _clash(holder.uri, uri))
        return self._send(path, holder, video_id)

    def _is_up_to_date(self, record: Record) -> bool:
        """Say whether a video needs no work. One with missing or short blobs does, so an ingest mends it."""
        is_finished = _is_done(record) and not record.fetch_error
        return is_finished and not set_aside_if_damaged(self._stores, record.video_id, thoroughly=False)

    def _same_video(self, path: Path, file: Fingerprint, holder: Record | None) -> Record | None:
        """Of the videos with these bytes, find the one that this file is: it may have been moved."""
        if holder and holder.sha256 == file.sha256:
            return holder
        moved = []
        for record in videos.records_with(self._catalog, file.sha256):
            if record.status == STATUS_FAILED or record.video_id in self._sent:
                continue
            if not record.uri.startswith("file:"):
                continue
            if not files.still_holds(record.uri, record.fingerprint, self._max_bytes):
                moved.append(record)
            elif path.samefile(files.path_of(record.uri)):
                return record
        return min(moved, key=lambda record: files.path_of(record.uri).name != path.name, default=None)

    def _send(self, path: Path, record: Record | None, new_id: str) -> Upload | Outcome:
        video_id, uri = record.video_id if record else new_id, files.uri_of(path)
        if video_id in self._sent:
            return _refused(video_id, _clash(files.uri_of(self._sent[video_id]), uri))
        self._sent[video_id] = path
        return Upload(video_id=video_id, uri=uri, revision=revisions.next_revision(record))


def _is_done(record: Record | None) -> bool:
    return record is not None and record.status == STATUS_DONE


def _unchanged(record: Record) -> Outcome:
    return Outcome(video_id=record.video_id, status=record.status, unchanged=True)


def _refused(video_id: str, cause: str) -> Outcome:
    return Outcome(video_id=video_id, status=STATUS_FAILED, error=cause)


def _clash(old_uri: str, new_uri: str) -> str:
    old, new = (
        as_text(str(files.path_of(uri))) if uri.startswith("file:") else uri for uri in (old_uri, new_uri)
    )
    return (
        f"this id belongs to a video read from {old}, and {new} holds other bytes: "
        "give --replace to replace it, or --id-prefix to keep both"
    )
