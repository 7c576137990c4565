"""Keeps a video's evidence for as long as an administrator needs it, whatever becomes of the video."""

import time

from resight.errors import UnknownVideoError
from resight.operations import paging
from resight.operations.faults import OvertakenError, RequestError
from resight.operations.moderation.texts import MAX_NOTE, checked_text
from resight.operations.moderation.verdicts import Verdicts
from resight.operations.names import checked_id
from resight.storage import keepsakes
from resight.storage.catalog import results
from resight.storage.catalog.moderation import holds
from resight.storage.catalog.moderation.banks import timestamp
from resight.storage.keyframes import nearest_keyframe, read_keyframes
from resight.storage.stores import Stores
from resight.v1.analysis_pb2 import Features
from resight.v1.moderation_pb2 import Hold


class Holds:
    """Safe to share between threads. Every call may block."""

    def __init__(self, stores: Stores) -> None:
        self._catalog, self._blobs = stores.catalog, stores.blobs

    def place(self, actor: str, video_id: str, note: str = "") -> Hold:
        """Copy a video's keyframes and verdict. A hold that is there already stays as it is."""
        note, verdict = checked_text(note, "the note", MAX_NOTE), Verdicts(self._catalog).get(video_id)
        if earlier := self.find(video_id):
            if earlier.verdict.revision != verdict.revision:
                raise RequestError(f"{video_id} is on hold for its earlier bytes: release that hold first")
            return earlier
        if not verdict.action:
            raise RequestError(f"{video_id} is pending, and has no evidence to hold yet")
        analysis, folder = results.analysis_of(self._catalog, video_id), keepsakes.hold_folder(video_id)
        kept = Features(shots=analysis.shots, keyframes=analysis.keyframes)
        hold = Hold(
            video_id=video_id,
            note=note,
            placed_by=actor,
            placed_at=timestamp(time.time()),
            duration_s=analysis.media.duration_s,
        )
        try:
            keepsakes.keep(kept, self._blobs, self._blobs, folder)
            holds.place(self._catalog, hold, verdict.revision, kept)
        finally:
            if not (placed := self.find(video_id)):
                keepsakes.discard(self._blobs, folder)
        if placed is None:
            raise OvertakenError(f"{video_id} was replaced or deleted meanwhile")
        return placed

    def release(self, actor: str, video_id: str) -> None:
        """Erase what the hold kept. The video itself, if it is still there, is left alone."""
        released = holds.release(self._catalog, actor, checked_id(video_id))
        keepsakes.discard(self._blobs, keepsakes.hold_folder(video_id))  # also after a release cut short
        if not released:
            raise _no_hold(video_id)

    def find(self, video_id: str) -> Hold | None:
        found = holds.on_video(self._catalog, checked_id(video_id))
        return found[0] if found else None

    def listed(self, after: str = "", limit: int = paging.DEFAULT_SIZE) -> list[Hold]:
        """In order of id."""
        return holds.page(self._catalog, after, limit)

    def keyframe_times_s(self, video_id: str) -> list[float]:
        return [keyframe.time_s for keyframe in self._kept(video_id).keyframes]

    def frame(self, video_id: str, time_s: float) -> bytes:
        """A JPEG."""
        if not (kept := self._kept(video_id)).keyframes:
            raise RequestError(f"{video_id} has no keyframes: it failed")
        return next(read_keyframes(self._blobs, [nearest_keyframe(kept, time_s)]))

    def _kept(self, video_id: str) -> Features:
        if not (found := holds.on_video(self._catalog, checked_id(video_id))):
            raise _no_hold(video_id)
        return found[1]


def _no_hold(video_id: str) -> UnknownVideoError:
    return UnknownVideoError(f"no video with the id {video_id} is on hold")
