"""Legal holds, which keep a video's keyframes and verdict whatever becomes of the video.

A hold belongs to the bytes that it was placed on. verdicts/issuing.py adds later verdicts on them to it.
"""

import secrets
import time
from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Row, func, select, tuple_

from resight import paging
from resight.damage.blobs import reading_video
from resight.errors import ConflictError, RequestError, UnknownVideoError
from resight.identifiers import checked_id
from resight.moderation import policy
from resight.moderation.texts import MAX_NOTE, checked_actor, checked_text
from resight.moderation.verdicts import cases
from resight.moderation.verdicts.service import Verdicts
from resight.storage import retained_blobs
from resight.storage.catalog import analyses, audit
from resight.storage.catalog.analyses import played_s
from resight.storage.catalog.database import Catalog
from resight.storage.catalog.moderation_schema import holds
from resight.storage.catalog.schema import videos
from resight.storage.catalog.videos import lock
from resight.storage.messages import timestamp
from resight.storage.packs import jpeg_at
from resight.storage.stores import Stores
from resight.v1.moderation_pb2 import Hold
from resight.v1.stored_pb2 import HoldContents
from resight.v1.video_pb2 import STATUS_DELETED, STATUS_DONE, STATUS_PARTIAL

# The video had failed when the hold was placed, and a retry has since given it keyframes.
_LACKS_FOOTAGE = (func.length(holds.c.features) == 0) & videos.c.status.in_((STATUS_DONE, STATUS_PARTIAL))
_HOLDS = (
    select(holds.c.hold, holds.c.content, videos.c.status, videos.c.sha256, videos.c.revision)
    .add_columns(_LACKS_FOOTAGE.label("lacks_footage"))
    .join(videos, videos.c.video_id == holds.c.video_id)
    .order_by(holds.c.video_id, holds.c.hold_id)
)


class Holds:
    """Places and releases holds. It is safe to share between threads, and every call may block.

    A video may have several holds, for several cases or for several files, and each is released by itself.
    """

    def __init__(self, stores: Stores, actor: str = "") -> None:
        self._stores, self._catalog, self._blobs, self._actor = stores, stores.catalog, stores.blobs, actor

    def place(self, video_id: str, note: str = "", *, actor: str = "") -> Hold:
        """Copy a video's present keyframes and verdict, unless a hold with the same note has them already."""
        note, verdict = checked_text(note, "the note", MAX_NOTE), Verdicts(self._catalog).get(video_id)
        if not verdict.action:
            raise RequestError(f"{video_id} is pending, and has no evidence to hold yet")
        analysis = analyses.analysis_of(self._catalog, video_id)
        for earlier in self.of_video(video_id):
            is_repeat = earlier.note == note and not earlier.superseded
            if is_repeat and len(self._kept(earlier.hold_id).keyframes) >= len(analysis.keyframes):
                return earlier
        kept = HoldContents(shots=analysis.shots, keyframes=analysis.keyframes)
        hold = Hold(
            hold_id=secrets.token_hex(16),
            video_id=video_id,
            note=note,
            placed_by=checked_actor(actor or self._actor),
            placed_at=timestamp(time.time()),
            duration_s=played_s(analysis.media),
        )
        folder = retained_blobs.hold_folder(hold.hold_id)
        try:
            with reading_video(self._stores, video_id):
                retained_blobs.retain(kept, self._blobs, self._blobs, folder)
            _record(self._catalog, hold, verdict.revision, kept)
        finally:
            if not (placed := by_id(self._catalog, hold.hold_id)):
                retained_blobs.discard(self._blobs, folder)
        if placed is None:
            raise ConflictError(f"{video_id} was replaced or deleted meanwhile")
        return placed

    def release(self, video_id: str, *, hold_id: str = "", actor: str = "") -> None:
        """Erase what a hold kept, and leave the video alone. Of a video's several holds, name one."""
        named = [hold for hold in self.of_video(video_id) if hold_id in ("", hold.hold_id)]
        if len(named) > 1:
            hold_ids = ", ".join(hold.hold_id for hold in named)
            raise RequestError(f"{video_id} has {len(named)} holds, so name the one to release: {hold_ids}")
        if not (named and _erase(self._catalog, checked_actor(actor or self._actor), named[0])):
            raise UnknownVideoError(f"no video with the id {video_id} has {'that' if hold_id else 'a'} hold")
        retained_blobs.discard(self._blobs, retained_blobs.hold_folder(named[0].hold_id))

    def get(self, hold_id: str) -> Hold:
        if (hold := by_id(self._catalog, checked_id(hold_id, "hold_id"))) is None:
            raise _unknown_hold(hold_id)
        return hold

    def of_video(self, video_id: str) -> list[Hold]:
        """List a video's holds, oldest first. One that does not cover its present footage is `superseded`."""
        return on_video(self._catalog, checked_id(video_id))

    def page(self, token: str = "", size: int = 0) -> tuple[Sequence[Hold], str]:
        """Return some holds in order of their videos' ids, and the next page's token if there is one."""
        size = paging.size_of(size)
        after = tuple(paging.read_token(token, str, str)) if token else ("", "")
        found = _read(self._catalog, tuple_(holds.c.video_id, holds.c.hold_id) > after, size + 1)
        return paging.with_token(found, size, lambda last: (last.video_id, last.hold_id))

    def every(self) -> Iterator[Hold]:
        return paging.every(self.page)

    def keyframe_times_s(self, hold_id: str) -> list[float]:
        return [keyframe.time_s for keyframe in self._kept(hold_id).keyframes]

    def frame(self, hold_id: str, time_s: float) -> bytes:
        """Return the JPEG of the hold's keyframe that stands for a time."""
        if not (kept := self._kept(hold_id)).keyframes:
            raise RequestError("this hold has no keyframes: its video had failed")
        return jpeg_at(self._blobs, kept, time_s)

    def _kept(self, hold_id: str) -> HoldContents:
        if (kept := contents_of(self._catalog, checked_id(hold_id, "hold_id"))) is None:
            raise _unknown_hold(hold_id)
        return kept


def by_id(catalog: Catalog, hold_id: str) -> Hold | None:
    return next(iter(_read(catalog, holds.c.hold_id == hold_id)), None)


def on_video(catalog: Catalog, video_id: str) -> list[Hold]:
    """List the holds on a video, oldest first."""
    return sorted(
        _read(catalog, holds.c.video_id == video_id), key=lambda hold: hold.placed_at.ToNanoseconds()
    )


def contents_of(catalog: Catalog, hold_id: str) -> HoldContents | None:
    """Return the places of a hold's keyframes."""
    with catalog.reading() as connection:
        stored = connection.scalar(select(holds.c.features).where(holds.c.hold_id == hold_id))
    return None if stored is None else HoldContents.FromString(stored)


def all_ids(catalog: Catalog) -> list[str]:
    with catalog.reading() as connection:
        return list(connection.scalars(select(holds.c.hold_id)))


def _unknown_hold(hold_id: str) -> UnknownVideoError:
    return UnknownVideoError(f"no hold has the id {hold_id}")


def _record(catalog: Catalog, hold: Hold, revision: int, contents: HoldContents) -> bool:
    """Give the hold its verdict, and store it. Return False if the video no longer has that revision's."""
    with catalog.writing() as connection:
        record = lock(connection, {hold.video_id})[hold.video_id]
        verdict = cases.read(connection, hold.video_id)
        if not verdict or not verdict.action or verdict.revision != revision:
            return False
        hold.verdict.CopyFrom(verdict)
        row = {
            "hold_id": hold.hold_id,
            "video_id": hold.video_id,
            "content": policy.content_keys(record.sha256, revision)[0],
            "hold": hold.SerializeToString(),
            "features": contents.SerializeToString(),
        }
        connection.execute(holds.insert(), row)
        audit.add(connection, hold.placed_by, "hold.place", hold.video_id, hold=hold.hold_id, note=hold.note)
        return True


def _erase(catalog: Catalog, actor: str, hold: Hold) -> bool:
    with catalog.writing() as connection:
        if released := connection.execute(holds.delete().where(holds.c.hold_id == hold.hold_id)).rowcount > 0:
            audit.add(connection, actor, "hold.release", hold.video_id, hold=hold.hold_id)
        return released


def _read(catalog: Catalog, which: ColumnElement[bool], limit: int | None = None) -> list[Hold]:
    with catalog.reading() as connection:
        return list(map(_message, connection.execute(_HOLDS.where(which).limit(limit))))


def _message(row: Row[*tuple[Any, ...]]) -> Hold:
    hold, present = Hold.FromString(row.hold), policy.content_keys(row.sha256, row.revision)
    hold.superseded = row.status == STATUS_DELETED or row.content not in present or row.lacks_footage
    return hold
