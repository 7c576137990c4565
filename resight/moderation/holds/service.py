"""Keeps a video's evidence for as long as an administrator needs it, whatever becomes of the video."""

import secrets
import time
from collections.abc import Iterator, Sequence

from resight import paging
from resight.damage.blobs import reading_video
from resight.errors import OvertakenError, RequestError, UnknownVideoError
from resight.moderation.banks.bank_records import timestamp
from resight.moderation.holds import hold_records
from resight.moderation.texts import MAX_NOTE, checked_actor, checked_text
from resight.moderation.verdicts.service import Verdicts
from resight.storage import keepsakes
from resight.storage.catalog import analyses
from resight.storage.keyframes import nearest_keyframe, read_keyframes
from resight.storage.renditions import played_s
from resight.storage.stores import Stores
from resight.storage.video_ids import checked_id
from resight.v1.moderation_pb2 import Hold
from resight.v1.stored_pb2 import HoldContents


class Holds:
    """Safe to share between threads. Every call may block.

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
        folder = keepsakes.hold_folder(hold.hold_id)
        try:
            with reading_video(self._stores, video_id):
                keepsakes.keep(kept, self._blobs, self._blobs, folder)
            hold_records.place(self._catalog, hold, verdict.revision, kept)
        finally:
            if not (placed := hold_records.by_id(self._catalog, hold.hold_id)):
                keepsakes.discard(self._blobs, folder)
        if placed is None:
            raise OvertakenError(f"{video_id} was replaced or deleted meanwhile")
        return placed

    def release(self, video_id: str, *, hold_id: str = "", actor: str = "") -> None:
        """Erase what a hold kept, and leave the video alone. Of a video's several holds, name one."""
        named = [hold for hold in self.of_video(video_id) if hold_id in ("", hold.hold_id)]
        if len(named) > 1:
            hold_ids = ", ".join(hold.hold_id for hold in named)
            raise RequestError(f"{video_id} has {len(named)} holds, so name the one to release: {hold_ids}")
        if not (named and hold_records.release(self._catalog, checked_actor(actor or self._actor), named[0])):
            raise UnknownVideoError(f"no video with the id {video_id} has {'that' if hold_id else 'a'} hold")
        keepsakes.discard(self._blobs, keepsakes.hold_folder(named[0].hold_id))

    def get(self, hold_id: str) -> Hold:
        if (hold := hold_records.by_id(self._catalog, checked_id(hold_id, "hold_id"))) is None:
            raise _unknown_hold(hold_id)
        return hold

    def of_video(self, video_id: str) -> list[Hold]:
        """Oldest first. Those that do not cover the video's present footage are marked `superseded`."""
        return hold_records.on_video(self._catalog, checked_id(video_id))

    def page(self, token: str = "", size: int = 0) -> tuple[Sequence[Hold], str]:
        """Some holds in order of their videos' ids, and the next page's token if there is one."""
        size = paging.size_of(size)
        video_id, hold_id = paging.read_token(token, str, str) if token else ("", "")
        found = hold_records.page(self._catalog, video_id, hold_id, size + 1)
        page = paging.fitting(found[:size])
        return page, paging.write_token(page[-1].video_id, page[-1].hold_id) if len(page) < len(found) else ""

    def every(self) -> Iterator[Hold]:
        return paging.every(self.page)

    def keyframe_times_s(self, hold_id: str) -> list[float]:
        return [keyframe.time_s for keyframe in self._kept(hold_id).keyframes]

    def frame(self, hold_id: str, time_s: float) -> bytes:
        """A JPEG."""
        if not (kept := self._kept(hold_id)).keyframes:
            raise RequestError("this hold has no keyframes: its video had failed")
        return next(read_keyframes(self._blobs, [nearest_keyframe(kept, time_s)]))

    def _kept(self, hold_id: str) -> HoldContents:
        if (kept := hold_records.contents_of(self._catalog, checked_id(hold_id, "hold_id"))) is None:
            raise _unknown_hold(hold_id)
        return kept


def _unknown_hold(hold_id: str) -> UnknownVideoError:
    return UnknownVideoError(f"no hold has the id {hold_id}")
