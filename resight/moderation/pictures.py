"""Entries that are pictures, matched as sightings.

A search asks the index which chunks hold an example. An upload asks the other way round, so that its check
does not slow with the number of pictures.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import count, islice

import numpy as np

from resight.moderation.contents import stored_chunks
from resight.moderation.examples import read_points, read_whole, with_looks
from resight.moderation.matching import Match, Query, Ranking, Tick, matching_entries, share_after
from resight.search import vocabulary
from resight.search.candidates import FinePass
from resight.search.chunks import Chunk, StoredChunk
from resight.search.example import Example
from resight.search.finder import find_sightings
from resight.search.sightings import Sighting, joined
from resight.search.terms import TURNS, SparseVector, chunk_vector, example_vectors, shortlist, turned_by
from resight.settings import Settings
from resight.storage.catalog import chunks, scopes
from resight.storage.catalog.chunks import ChunkRecord
from resight.storage.catalog.moderation import entries
from resight.storage.catalog.scopes import Scope
from resight.storage.index.entries import EntryIndex
from resight.storage.stored_chunks import open_chunks
from resight.storage.stores import Stores
from resight.v1.analysis_pb2 import Box, Features
from resight.v1.match_pb2 import Segment
from resight.v1.moderation_pb2 import KIND_SIGHTING, Evidence

WINDOW = 8
"""Chunks that are in memory at once. A picture that is proposed for one of them is screened against all."""
INDEXED_TERMS = 1200
"""A picture's weightiest. More ranks better, and slows the index."""
TURNED_POINTS = 100
"""A frame's strongest, which are asked for in every other turn too."""
HELD_PICTURES = 64
"""Prepared pictures that stay in memory, at under 2 MB each."""
SIGHTINGS_A_ROUND = 100
_DECIMALS = 4


@dataclass(frozen=True, slots=True)
class _Picture:
    contents: Features
    example: Example
    fine: FinePass


class PictureMatcher:
    """A `Matcher`."""

    def __init__(self, settings: Settings, stores: Stores) -> None:
        self._stores, self._limits = stores, settings.moderation.pictures
        only_sure = settings.search.checks.model_copy(update={"followed_unsure": 0})
        self._search = settings.search.model_copy(update={"checks": only_sure})
        self._index = EntryIndex(stores.index().collections, "pictures", f"vocabulary {vocabulary.VERSION}")
        self._prepared = lru_cache(HELD_PICTURES)(self._prepare)

    def index(self, entry_id: str, contents: Features) -> None:
        fewer = self._search.shortlist.model_copy(update={"query_terms": INDEXED_TERMS})
        upright = example_vectors(read_points(entry_id, contents, self._stores.blobs), fewer)[0]
        # At unit length every picture scores about the same by chance.
        self._index.add(
            entry_id, [replace(upright, weights=upright.weights / np.linalg.norm(upright.weights))]
        )

    def check(self, video: Features) -> list[Evidence]:
        few = entries.of_kind(self._stores.catalog, KIND_SIGHTING, self._limits.compare_all + 1)
        return self._evidence_in(video, few if len(few) <= self._limits.compare_all else None)

    def shown_in(self, allowed: Features, entry_id: str) -> Evidence:
        return next(iter(self._evidence_in(allowed, [entry_id])), Evidence())

    def look_back(self, entry_id: str, contents: Features, known: set[str], tick: Tick) -> Iterator[Match]:
        """Search as a user would, and again without the videos found, until a search finds none."""
        example = read_whole(entry_id, contents, self._stores.blobs)
        ranking = Ranking(partial(self._likeliest_chunks, example))
        for rounds in count():
            listed = ranking.best(
                self._search.shortlist.unhurried_chunks,
                lambda each: bool(each and each.video_id not in known),
            )
            records = list(filter(None, listed))
            stored = _ticking(open_chunks(self._stores, records), tick, rounds, len(records))
            found = find_sightings(example, stored, self._search, SIGHTINGS_A_ROUND).sightings
            sure = [each for each in found if each.confident]
            if not sure:
                return
            revisions = {record.video_id: record.revision for record in records}
            for video_id in dict.fromkeys(each.video_id for each in sure):
                tick(share_after(rounds + 1))
                known.add(video_id)
                whole = open_chunks(self._stores, chunks.chunks_of(self._stores.catalog, video_id))
                seen = self._sightings(whole, [entry_id]).get(entry_id, [])
                seen += (each for each in sure if each.video_id == video_id)
                yield Match(video_id, revisions[video_id], _evidence(entry_id, seen))

    def _likeliest_chunks(self, example: Example, limit: int) -> list[ChunkRecord | None]:
        """None stands for a chunk that is no longer current. So few that all fit need no index."""
        if scopes.count_chunks(self._stores.catalog, Scope(), limit) < limit:
            return list(chunks.records(self._stores.catalog))
        index = self._stores.chunk_index()
        answers = (index.best(query, limit) for query in example_vectors(example, self._search.shortlist))
        chunk_ids = [chunk_id for chunk_id, _ in shortlist(answers)[:limit]]
        records = {record.chunk_id: record for record in chunks.current(self._stores.catalog, chunk_ids)}
        return [records.get(chunk_id) for chunk_id in chunk_ids]

    def _evidence_in(self, video: Features, entry_ids: Sequence[str] | None) -> list[Evidence]:
        found = self._sightings(stored_chunks(video, self._stores.blobs), entry_ids)
        return [_evidence(entry_id, seen) for entry_id, seen in found.items() if seen]

    def _sightings(
        self, stored: Iterable[StoredChunk], entry_ids: Sequence[str] | None
    ) -> dict[str, list[Sighting]]:
        """The confident pieces of some pictures or, with None, of those that the index proposes."""
        found: dict[str, list[Sighting]] = defaultdict(list)
        remaining = iter(stored)
        while window := list(islice(remaining, WINDOW)):
            if entry_ids is None:
                asked = [pair for each in window for pair in self._queries(each.chunk)]
                pieces = matching_entries(asked, partial(self._sight, window=window, screen=True))
            else:
                pieces = {entry_id: self._sight(entry_id, window, screen=False) for entry_id in entry_ids}
            for entry_id, seen in pieces.items():
                found[entry_id] += seen
        return found

    def _queries(self, chunk: Chunk) -> Iterator[Query]:
        yield partial(self._index.entries, chunk_vector(chunk)), self._limits.hits
        strongest = [
            replace(each, features=each.features.select(np.s_[:TURNED_POINTS])) for each in chunk.frames
        ]
        terms = chunk_vector(replace(chunk, frames=strongest)).terms[:, None]
        turned = np.unique(turned_by(terms, np.arange(1, TURNS, dtype=terms.dtype)))
        query = SparseVector(turned, np.ones(len(turned), np.float32))
        yield partial(self._index.entries, query), self._limits.turned_hits

    def _sight(self, entry_id: str, window: Sequence[StoredChunk], screen: bool) -> list[Sighting]:
        """Each step is some ten times as costly as the last, and sees only what passed that."""
        try:
            picture = self._prepared(entry_id)
        except LookupError:
            return []
        if screen:
            window = [each for each in window if picture.fine.screen(each.chunk) >= self._limits.min_screened]
        window = [each for each in window if picture.fine.examine(each).ceiling >= self._limits.min_compared]
        if not window:
            return []
        example = with_looks(picture.example, picture.contents, self._stores.blobs)
        return [each for each in find_sightings(example, window, self._search).sightings if each.confident]

    def _prepare(self, entry_id: str) -> _Picture:
        """Raises LookupError, which no cache keeps, for an entry that has been removed."""
        if (contents := entries.contents_of(self._stores.catalog, entry_id)) is None:
            raise LookupError(entry_id)
        example = read_points(entry_id, contents, self._stores.blobs)
        return _Picture(contents, example, FinePass(example, self._search.paths))


def _ticking(stored: Iterable[StoredChunk], tick: Tick, rounds: int, total: int) -> Iterator[StoredChunk]:
    for done, chunk in enumerate(stored):
        tick(share_after(rounds + done / total))
        yield chunk


def _evidence(entry_id: str, pieces: Iterable[Sighting]) -> Evidence:
    sightings = sorted(joined(pieces), key=lambda each: float(each.boxes[0, 0]))
    rows = [each.boxes.round(_DECIMALS).tolist() for each in sightings]
    return Evidence(
        entry_id=entry_id,
        kind=KIND_SIGHTING,
        score=round(max(each.score for each in sightings), _DECIMALS),
        segments=(Segment(start_s=own[0][0], end_s=own[-1][0]) for own in rows),
        boxes=(
            Box(time_s=time_s, x=x, y=y, w=w, h=h)
            for time_s, x, y, w, h in sorted(row for own in rows for row in own)
        ),
    )
