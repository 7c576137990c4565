"""The picture signal: finds banked pictures anywhere in a frame, by their local features.

A search asks the index which chunks hold an example. An upload asks the other way round: its frames vote for
the pictures that they may show. No picture competes with another, so adding one loses no match.
"""

import threading
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from itertools import count, islice, product

from resight.errors import DamagedBlobError
from resight.moderation.banks import entries
from resight.moderation.signals import EntryCache, Match, Ranking, Signal, Tick, share_after
from resight.moderation.signals.contents import stored_chunks
from resight.moderation.signals.picture_examples import has_points, read_points, read_whole, with_variants
from resight.search import scopes
from resight.search.scopes import Scope
from resight.search.shortlists import rank_chunks
from resight.search.stored_chunks import open_chunks
from resight.settings import Settings
from resight.settings.search import SearchSettings
from resight.storage.blobs import Blobs
from resight.storage.catalog import chunks
from resight.storage.catalog.chunks import ChunkRecord
from resight.storage.messages import AnalysedVideo, VideoOrEntry
from resight.storage.stores import Stores
from resight.v1.analysis_pb2 import Box
from resight.v1.match_pb2 import Segment
from resight.v1.moderation_pb2 import KIND_SIGHTING, Evidence
from resight.v1.stored_pb2 import EntryContents
from resight.vision.instance_search.checks import SightingChecker
from resight.vision.instance_search.example import Example
from resight.vision.instance_search.finder import find_sightings, matches_in
from resight.vision.instance_search.fine_pass import FinePass
from resight.vision.instance_search.sightings import Sighting, joined
from resight.vision.instance_search.voting import InvertedFile, Postings, queries_of
from resight.vision.local_features.chunks import FeatureChunk, StoredChunk

READERS = 8
"""The number of blobs that are read at once."""
WINDOW = 8
"""The number of chunks that are in memory at once."""
CACHED_PICTURES = 192
"""The number of prepared pictures that stay in memory, at 1 to 4 MB each."""
MIN_COMPARED_WEIGHT = 1.5
"""The weight that a picture's points must reach, once all are compared, before its pixels are checked."""
VOTE_GROWTH = 1.6
"""A true vote is this many times the least that wins, once all of the picture's points are compared."""
PLAIN_WEIGHT = 0.5
"""The share of the usual weight that a picture must reach if it is too plain to win a vote."""
MIN_CONCLUSIVE_SCORE = 0.85
"""Among thousands of pictures, some look enough like a word or a sign to be confident by chance."""
SIGHTINGS_A_ROUND = 100
_DECIMALS = 4


@dataclass(frozen=True, slots=True)
class BankedPictures:
    """The pictures that were being matched at one moment."""

    compared_directly: frozenset[str]
    """The oldest and the plainest pictures, which need no vote."""
    files: Sequence[InvertedFile]
    """The points of the other pictures, and perhaps of some that are no longer matched."""
    entry_ids: Mapping[int, str]
    """The ids of the other pictures, by their numbers in the files."""
    settings: Settings

    def voted_for(self, chunk: FeatureChunk) -> set[str]:
        numbers: set[int] = set()
        for frame in chunk.frames:
            for query, file in product(queries_of(frame.features), self.files):
                owners, weights = file.votes(query)
                numbers.update(owners[weights >= self.settings.moderation.pictures.min_vote].tolist())
        return {self.entry_ids[number] for number in numbers if number in self.entry_ids}


class PictureIndex:
    """Keeps the points of every banked picture in memory, at some 20 kB each. Threads may share it."""

    def __init__(self, stores: Stores, settings: Settings) -> None:
        self._stores, self._settings = stores, settings
        self._lock = threading.Lock()
        self._next_number = count()
        self._numbers = EntryCache(stores.catalog, self._read, READERS)
        self._unfiled: list[Postings] = []
        self._filed = 0
        self._files: list[InvertedFile] = []

    def current(self) -> BankedPictures:
        """Return the pictures that are being matched now. It blocks while it reads the new ones."""
        catalog, oldest = self._stores.catalog, self._settings.moderation.pictures.compare_all
        with self._lock:
            matched = set(entries.of_kind(catalog, KIND_SIGHTING))
            direct = matched.intersection(entries.oldest_of_kind(catalog, KIND_SIGHTING, oldest))
            voting = matched - direct
            in_use = sum(self._numbers.items.get(entry_id) is not None for entry_id in voting)
            if self._filed - in_use > len(voting):  # most of the files are of pictures that have gone
                self._numbers.follow(set())
                self._files, self._filed = [], 0
            try:
                self._numbers.follow(voting)
            finally:
                self._file_new_postings()
            numbers = self._numbers.items.items()
            return BankedPictures(
                frozenset(direct | {entry_id for entry_id, number in numbers if number is None}),
                tuple(self._files),
                {number: entry_id for entry_id, number in numbers if number is not None},
                self._settings,
            )

    def _read(self, entry_id: str, contents: EntryContents) -> int | None:
        """Queue a picture's postings and return its number, or None if it is too plain to win a vote."""
        example = read_points(entry_id, contents, self._stores.blobs)
        if example.is_simple_shape:  # it has too few and too common points
            return None
        number = next(self._next_number)
        self._unfiled.append(Postings.of(number, example))
        return number

    def _file_new_postings(self) -> None:
        """Files are merged as they near each other's size, so that there are few and few are rebuilt."""
        if not self._unfiled:
            return
        parts, self._unfiled = self._unfiled, []
        self._filed += len(parts)
        files, size = list(self._files), sum(len(part.words) for part in parts)
        while files and len(files[-1]) <= 4 * size:
            size += len(files[-1])
            parts.append(files.pop().postings)
        self._files = [*files, InvertedFile(Postings.joined(parts))]


class _Picture:
    """An entry that is ready to be compared. Its pixels are read once its points match."""

    def __init__(
        self, entry_id: str, contents: EntryContents, blobs: Blobs, settings: SearchSettings
    ) -> None:
        self._contents, self._blobs = contents, blobs
        self._example = read_points(entry_id, contents, blobs)
        self._fine = FinePass(self._example, settings.paths)

    def pieces_in(self, window: Iterable[StoredChunk], min_weight: float) -> list[Sighting]:
        min_weight *= PLAIN_WEIGHT if self._example.is_simple_shape else 1
        examined = [each for each in map(self._fine.examine, window) if each.ceiling >= min_weight]
        if not examined:
            return []
        pieces = matches_in(examined, self._fine, self._checker)
        return _capped_if_simple(pieces, self._example)

    @cached_property
    def _checker(self) -> SightingChecker:
        return SightingChecker(with_variants(self._example, self._contents, self._blobs), self._fine)


class PictureSignal(Signal):
    def __init__(self, settings: Settings, stores: Stores) -> None:
        self._stores, self._min_vote = stores, settings.moderation.pictures.min_vote
        self._search = settings.search
        self._index = PictureIndex(stores, settings)
        self._prepared = lru_cache(CACHED_PICTURES)(self._prepare)

    def index(self, entry_id: str, contents: EntryContents) -> None:
        """Every process takes the pictures from the catalog, so this only proves that one can be read."""
        read_points(entry_id, contents, self._stores.blobs)

    def check(self, video: AnalysedVideo) -> list[Evidence]:
        """A picture that a vote finds in one chunk is then compared with them all."""
        pictures = self._index.current()
        chosen = set(pictures.compared_directly)
        for stored in stored_chunks(video, self._stores.blobs) if pictures.files else ():
            for entry_id in pictures.voted_for(stored.chunk) - chosen:
                if self._pieces(entry_id, [stored], VOTE_GROWTH * self._min_vote):
                    chosen.add(entry_id)
        return self._evidence_in(video, chosen)

    def shown_in(self, allowed: EntryContents, entry_id: str) -> Evidence:
        return next(iter(self._evidence_in(allowed, [entry_id])), Evidence())

    def look_back(
        self, entry_id: str, contents: EntryContents, known: set[str], tick: Tick
    ) -> Iterator[Match]:
        """Search as a user would, and again without the videos found, until a search finds none."""
        if not has_points(contents):
            return
        example = read_whole(entry_id, contents, self._stores.blobs)
        ranking = Ranking(partial(self._likeliest_chunks, example))
        for rounds in count():
            listed = ranking.best(
                self._search.shortlist.unhurried_chunks,
                lambda each: bool(each and each.video_id not in known),
            )
            records = list(filter(None, listed))
            stored = _ticking(open_chunks(self._stores, records), tick, rounds, len(records))
            found = find_sightings(
                example, stored, self._search, SIGHTINGS_A_ROUND, followed_unsure=0
            ).sightings
            sure = _capped_if_simple([each for each in found if each.is_match], example)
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
        """Rank the stored chunks, with None for one that is no longer current. A few need no index."""
        if scopes.count_chunks(self._stores.catalog, Scope(), limit) < limit:
            return list(chunks.records(self._stores.catalog))
        chunk_ids, _ = rank_chunks(example, self._stores.chunk_index(), limit)
        records = {record.chunk_id: record for record in chunks.current(self._stores.catalog, chunk_ids)}
        return [records.get(chunk_id) for chunk_id in chunk_ids]

    def _evidence_in(self, video: VideoOrEntry, entry_ids: Collection[str]) -> list[Evidence]:
        found = self._sightings(stored_chunks(video, self._stores.blobs), entry_ids)
        return [_evidence(entry_id, seen) for entry_id, seen in found.items() if seen]

    def _sightings(
        self, stored: Iterable[StoredChunk], entry_ids: Collection[str]
    ) -> dict[str, list[Sighting]]:
        """Find the confident and the partial sightings of some pictures."""
        found: dict[str, list[Sighting]] = defaultdict(list)
        remaining = iter(stored)
        while entry_ids and (window := list(islice(remaining, WINDOW))):
            for entry_id in sorted(entry_ids):
                found[entry_id] += self._pieces(entry_id, window, MIN_COMPARED_WEIGHT)
        return found

    def _pieces(self, entry_id: str, window: Sequence[StoredChunk], min_weight: float) -> list[Sighting]:
        try:
            picture = self._prepared(entry_id)
        except LookupError:
            return []
        try:
            return picture.pieces_in(window, min_weight) if picture else []
        except DamagedBlobError:
            self._prepared.cache_clear()  # an entry that is added again has other blobs
            raise

    def _prepare(self, entry_id: str) -> _Picture | None:
        """Return None for a picture with no points. Raise LookupError, which is not cached, if it is gone."""
        if (contents := entries.contents_of(self._stores.catalog, entry_id)) is None:
            raise LookupError(entry_id)
        return (
            _Picture(entry_id, contents, self._stores.blobs, self._search) if has_points(contents) else None
        )


def _capped_if_simple(pieces: list[Sighting], example: Example) -> list[Sighting]:
    """A simple shape within a scene may be any wheel, dot or sign, so it is never more than partial."""
    if example.is_simple_shape:
        return [replace(each, confident=False, partial=True) for each in pieces]
    return pieces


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
        inconclusive=not any(each.confident and each.score >= MIN_CONCLUSIVE_SCORE for each in sightings),
        segments=(Segment(start_s=own[0][0], end_s=own[-1][0]) for own in rows),
        boxes=(
            Box(time_s=time_s, x=x, y=y, w=w, h=h)
            for time_s, x, y, w, h in sorted(row for own in rows for row in own)
        ),
    )
