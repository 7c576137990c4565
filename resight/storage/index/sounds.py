"""The inverted index of sound: a point for each window of each track, of the videos or of the entries."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from resight.models.arrays import Array
from resight.storage.catalog.receipts import ENTRY_REVISION
from resight.storage.index import entries
from resight.storage.index.backend import Json, Point, Query, Terms
from resight.storage.index.collections import VIDEO_FIELDS, Collections, owner_of, point_id
from resight.vision.sound_alignment import triplets
from resight.vision.sound_alignment.finder import MIN_SHARED_TERMS, SoundHit

_UNREAD = Terms([1 << 31], [1.0])
"""No triplet has this term. It marks a video some of whose sound could not be read."""


class TrackKey(NamedTuple):
    """A sound track of a video's revision, or of an entry."""

    owner_id: str
    revision: int
    track: int


class SoundIndex:
    """Threads may share this index. Every call may block, and raises StoreError."""

    def __init__(self, collections: Collections, *, of_banks: bool = False) -> None:
        self._collections, self._of_banks = collections, of_banks
        self._name = collections.name("bank_sounds" if of_banks else "sounds", f"triplets {triplets.VERSION}")

    def add(
        self, owner_id: str, tracks: Iterable[Array], revision: int = ENTRY_REVISION, is_whole: bool = True
    ) -> None:
        """Index the peaks of each track. Once this returns, every query sees them."""
        owner: Json = (
            {"entry_id": owner_id} if self._of_banks else {"video_id": owner_id, "revision": revision}
        )

        def point(track: int, window: int, terms: Terms) -> Point:
            place = {"track": track, "window": window}
            return Point(point_id(owner_id, revision, track, window), terms, owner | place)

        points = [
            point(track, window, _as_terms(terms))
            for track, peaks in enumerate(tracks)
            for window, terms in triplets.indexed_terms(peaks)
        ]
        if not is_whole:
            points.append(point(-1, -1, _UNREAD))
        if points:
            self._collections.upsert(self._collection(), points)

    def best(self, queries: Sequence[Array], limit: int) -> list[list[SoundHit[TrackKey]]]:
        """Return the windows that share most terms with each query. Some may not be current.

        Terms are counted and not weighed, so a score is the same whatever else the index holds.
        """
        return self._ask([_as_terms(terms) for terms in queries], limit, MIN_SHARED_TERMS)

    def unread(self, limit: int) -> list[TrackKey]:
        """Name some videos whose sound was not wholly read."""
        return [hit.key for hit in self._ask([_UNREAD], limit, 1)[0]]

    def _ask(self, queries: Sequence[Terms], limit: int, least: int) -> list[list[SoundHit[TrackKey]]]:
        requests = [Query(terms, limit, min_score=least - 0.5, idf_power=0) for terms in queries]
        return [
            [
                SoundHit(TrackKey(*owner, point.payload["track"]), point.payload["window"], point.score)
                for point in points
                if (owner := owner_of(point.payload))
            ]
            for points in self._collections.query(self._collection(), requests)
        ]

    def _collection(self) -> str:
        fields = entries.FIELDS if self._of_banks else VIDEO_FIELDS
        self._collections.ensure(self._name, None, fields, self._of_banks)
        return self._name


def _as_terms(terms: Array) -> Terms:
    return Terms(terms.tolist(), [1.0] * len(terms))
