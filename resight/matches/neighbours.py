"""Which of the index's hits become a video's candidates."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from resight.copies import groups
from resight.matches import dismissals
from resight.settings.system import MatchingSettings
from resight.storage.catalog import listing
from resight.storage.catalog.analyses import ObjectKey
from resight.storage.stores import Stores

SPARE = 1.25
"""A few more hits than are wanted cost less than a second query."""
WIDENING = 4

_Query = TypeVar("_Query")


class Neighbours:
    """Passes over dismissed videos, and so many copies of one clip as would crowd the rest out."""

    def __init__(
        self, video_id: str, limit: int, settings: MatchingSettings, stores: Stores, only_nameable: bool
    ) -> None:
        self._limit, self._settings, self._catalog = limit, settings, stores.catalog
        self._only_nameable = only_nameable
        self._dismissed = dismissals.dismissed_with(stores.catalog, video_id)

    def of(
        self, queries: Sequence[_Query], nearest: Callable[[Sequence[_Query], int], list[list[ObjectKey]]]
    ) -> Iterator[tuple[_Query, list[ObjectKey]]]:
        """Each query with its neighbours. It is asked again, for more, while too many are passed over."""
        count = int(SPARE * self._limit)
        while queries:
            answers, short = nearest(queries, count), []
            videos = {key.video_id for keys in answers for key in keys} - self._dismissed
            if self._only_nameable:
                videos = listing.nameable(self._catalog, videos)
            earliest = groups.earliest_of(self._catalog, videos)
            for query, keys in zip(queries, answers, strict=True):
                kept = list(self._thinned([key for key in keys if key.video_id in videos], earliest))
                if len(kept) < self._limit and len(keys) == count < self._settings.most_neighbours:
                    short.append(query)
                else:
                    yield query, kept[: self._limit]
            queries, count = short, min(WIDENING * count, self._settings.most_neighbours)

    def _thinned(self, keys: Sequence[ObjectKey], earliest: dict[str, str]) -> Iterator[ObjectKey]:
        taken: Counter[str | None] = Counter()
        for key in keys:
            group = earliest.get(key.video_id)
            taken[group] += 1
            if group is None or taken[group] <= self._settings.places_a_group:
                yield key
