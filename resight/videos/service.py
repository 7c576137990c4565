"""The service that lists videos and their matches, a page at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Generic, TypeVar

from resight import paging
from resight.identifiers import unknown_video
from resight.matches import match_listing
from resight.matches.match_listing import MatchCursor
from resight.storage.catalog import Catalog, analyses, listing, videos
from resight.storage.catalog.videos import Record
from resight.v1.match_pb2 import Copy, ObjectMatch
from resight.v1.stored_pb2 import Analysis
from resight.v1.video_pb2 import (
    STATUS_DELETED,
    STATUS_FAILED,
    STATUS_PARTIAL,
    STATUS_PENDING,
    STATUS_UNSPECIFIED,
    Status,
)
from resight.videos import browsing
from resight.videos.browsing import VideoRow

UNFINISHED = ("failed", "unread", "partial", "pending")
"""The lists of videos that lack a whole result. An unread video keeps the result of an earlier file."""

_Item = TypeVar("_Item")


@dataclass(frozen=True, slots=True)
class ListPage(Generic[_Item]):
    items: Sequence[_Item]
    next_token: str


class Videos:
    """Looks videos up. It is safe to share between threads, and every call may block."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    def exists(self, video_id: str) -> bool:
        return listing.status_of(self._catalog, video_id) is not None

    def record(self, video_id: str) -> Record:
        if (record := self.find(video_id)) is None:
            raise unknown_video(video_id)
        return record

    def find(self, video_id: str) -> Record | None:
        record = videos.record_of(self._catalog, video_id)
        return record if record and record.status != STATUS_DELETED else None

    def analysis(self, video_id: str) -> Analysis:
        """Return a video's analysis, which is empty unless it has been analysed."""
        return analyses.analysis_of(self._catalog, video_id)

    def unfinished(self, name: str, token: str, size: int) -> ListPage[VideoRow]:
        """Return a page of one of the `UNFINISHED` lists, newest first."""
        if name == "pending":  # by id, since a video that is only queued has no time yet
            return self.by_id(token, size, STATUS_PENDING)
        if name == "unread":
            before = tuple(paging.read_token(token, int, str)) if token else None
            rows = browsing.unread(self._catalog, before, size + 1)
            return _page(rows, size, lambda last: (last.newest_revision, last.video_id))
        return self.newest(token, size, {"failed": STATUS_FAILED, "partial": STATUS_PARTIAL}[name])

    def newest(
        self, token: str, size: int, status: Status.ValueType = STATUS_UNSPECIFIED
    ) -> ListPage[VideoRow]:
        before = None
        if token:
            time, video_id = paging.read_token(token, str, str)
            try:
                before = datetime.fromisoformat(time), video_id
            except ValueError:
                raise paging.unknown_token() from None
        rows = browsing.newest(self._catalog, before, size + 1, status)
        return _page(rows, size, lambda last: (str(last.arrived_at), last.video_id))

    def by_id(
        self, token: str, size: int, status: Status.ValueType = STATUS_UNSPECIFIED, prefix: str = ""
    ) -> ListPage[VideoRow]:
        [after] = paging.read_token(token, str) if token else [""]
        rows = browsing.by_id(self._catalog, after, size + 1, status, prefix)
        return _page(rows, size, lambda last: (last.video_id,))

    def matches(
        self, video_id: str, token: str, size: int, *, withheld_too: bool
    ) -> ListPage[Copy | ObjectMatch]:
        """Page through copies and object matches, best first. No recommendation names a withheld video."""
        after = MatchCursor.from_token(token)
        found = match_listing.matches_of(self._catalog, video_id, after, size + 1, withheld_too=withheld_too)
        return _page(match_listing.ranked(found), size, lambda last: (last.score, last.match_id))

    def match(self, video_id: str, match_id: str, *, withheld_too: bool) -> Copy | ObjectMatch | None:
        found = match_listing.matches_of(self._catalog, video_id, withheld_too=withheld_too, only_id=match_id)
        return next(iter(match_listing.ranked(found)), None)


def _page(
    items: Sequence[_Item], size: int, key: Callable[[_Item], Sequence[str | float]]
) -> ListPage[_Item]:
    return ListPage(items[:size], paging.write_token(*key(items[size - 1])) if len(items) > size else "")
