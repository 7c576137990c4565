"""The footage signal: finds copies of banked videos, by the alignment that finds re-uploads."""

from collections.abc import Iterator, Sequence

from resight.copies import groups
from resight.copies.lookup import copy_message
from resight.copies.stored_footage import open_footage
from resight.moderation.banks import entries
from resight.moderation.signals import Match, Ranking, Signal, Tick, share_after
from resight.moderation.signals.contents import footage_of, read_chunk
from resight.settings import Settings
from resight.settings.copies import CopySettings
from resight.storage.catalog import chunks, outlines, videos
from resight.storage.index.entries import EntryHit, EntryIndex
from resight.storage.messages import AnalysedVideo, VideoOrEntry
from resight.storage.stores import Stores
from resight.v1.moderation_pb2 import KIND_COPY, Evidence
from resight.v1.stored_pb2 import EntryContents
from resight.vision.copy_alignment.banked import find_entries, find_uploads
from resight.vision.copy_alignment.candidates import ChunkHit, indexed_vector
from resight.vision.copy_alignment.footage import Footage
from resight.vision.copy_alignment.perceptual_hashes import BANK_HASH_STEP
from resight.vision.copy_alignment.results import AlignedCopy
from resight.vision.local_features import vocabulary
from resight.vision.local_features.chunks import SparseVector

NAMED_AT_ONCE = 200
"""The number of videos to which one query is restricted."""
_GONE = ChunkHit("", 0, 0, 0)


class FootageSignal(Signal):
    def __init__(self, settings: Settings, stores: Stores) -> None:
        self._settings, self._stores = settings.copies, stores
        self._index = EntryIndex(stores.index().collections, "videos", f"vocabulary {vocabulary.VERSION}")

    def index(self, entry_id: str, contents: EntryContents) -> None:
        blobs = self._stores.blobs
        footage = footage_of(contents, blobs)
        self._index.add(
            entry_id,
            (indexed_vector(footage, read_chunk(each, blobs), BANK_HASH_STEP) for each in contents.chunks),
        )

    def check(self, video: AnalysedVideo) -> list[Evidence]:
        duplicates = entries.with_bytes(self._stores.catalog, video.media.sha256)
        found = [AlignedCopy.whole(entry_id, video.media.duration_s) for entry_id in duplicates]
        if video.media.strip:
            found += self._among_entries(video, set(duplicates))
        return list(map(_evidence, found))

    def shown_in(self, allowed: EntryContents, entry_id: str) -> Evidence:
        if entry_id in entries.with_bytes(self._stores.catalog, allowed.media.sha256):
            return _evidence(AlignedCopy.whole(entry_id, allowed.media.duration_s))
        return next(map(_evidence, self._among_entries(allowed, set(), [entry_id])), Evidence())

    def look_back(
        self, entry_id: str, contents: EntryContents, known: set[str], tick: Tick
    ) -> Iterator[Match]:
        catalog = self._stores.catalog
        for duplicate in videos.records_with(catalog, contents.media.sha256):
            if duplicate.video_id not in known:
                known.add(duplicate.video_id)
                yield Match(
                    duplicate.video_id,
                    duplicate.revision,
                    _evidence(AlignedCopy.whole(entry_id, contents.media.duration_s)),
                )

        footage, stored = footage_of(contents, self._stores.blobs), _Uploads(self._stores, contents, tick)

        def search(within: Sequence[str]) -> Iterator[Match]:
            for copy in _all_copies(footage, stored, known, within, self._settings):
                video_id = copy.other_video_id
                yield Match(video_id, stored.revisions[video_id], _evidence(copy.reversed(entry_id)))

        yield from search(())
        # The words of a viral clip weigh too little in open competition, so its copies are sought by name.
        if viral := groups.viral(catalog):
            yield from search(viral)
        members = sorted(groups.group_members_of(catalog, known) - known)
        for start in range(0, len(members), NAMED_AT_ONCE):
            yield from search(members[start : start + NAMED_AT_ONCE])

    def _among_entries(
        self, video: VideoOrEntry, known: set[str], within: Sequence[str] = ()
    ) -> Iterator[AlignedCopy]:
        footage, banked = footage_of(video, self._stores.blobs), _Entries(self._stores, self._index)
        return _all_copies(footage, banked, known, within, self._settings)


class _Entries:
    """The banked videos, as the check of one upload meets them."""

    def __init__(self, stores: Stores, index: EntryIndex) -> None:
        self._stores, self._index = stores, index
        self._read: dict[str, EntryContents] = {}

    def ask(self, query: SparseVector, count: int, within: Sequence[str]) -> list[ChunkHit]:
        best = self._index.best(query, count, within)
        unread = {hit.entry_id for hit in best} - self._read.keys()
        self._read |= entries.matching_contents(self._stores.catalog, unread)
        return list(map(self._placed, best))

    def open(self, entry_id: str) -> Footage:
        return footage_of(self._read[entry_id], self._stores.blobs)

    def _placed(self, hit: EntryHit) -> ChunkHit:
        if hit.entry_id not in self._read:
            return _GONE
        chunk = self._read[hit.entry_id].chunks[hit.part]
        return ChunkHit(hit.entry_id, chunk.start_s, chunk.end_s, hit.score)


class _Uploads:
    """The stored videos, as one entry meets them in looking back."""

    def __init__(self, stores: Stores, entry: EntryContents, tick: Tick) -> None:
        self._stores, self._tick = stores, tick
        self._queries, self._queries_a_round = 0, 2 * entry.media.duration_s  # about two for each second
        self.revisions: dict[str, int] = {}
        """The revision of each video that was opened."""

    def ask(self, query: SparseVector, count: int, within: Sequence[str]) -> list[ChunkHit]:
        self._queries += 1
        self._tick(share_after(self._queries / self._queries_a_round))
        scored = self._stores.chunk_index().best(query, count, within=within)
        current = {each.chunk_id: each for each in chunks.current(self._stores.catalog, list(dict(scored)))}
        return [
            ChunkHit(chunk.video_id, chunk.start_s, chunk.end_s, score)
            if (chunk := current.get(key))
            else _GONE
            for key, score in scored
        ]

    def open(self, video_id: str) -> Footage | None:
        if (outline := outlines.outline_of(self._stores.catalog, video_id)) is None:
            return None
        self.revisions[video_id] = outline.upload.revision
        return open_footage(outline, self._stores)


def _all_copies(
    footage: Footage,
    others: _Entries | _Uploads,
    known: set[str],
    within: Sequence[str],
    settings: CopySettings,
) -> Iterator[AlignedCopy]:
    """One check finds only a few for each moment. So check again without those, until none is new."""
    rankings: dict[tuple[int, tuple[str, ...]], Ranking[ChunkHit]] = {}

    def lookup(query: SparseVector, count: int, only: Sequence[str]) -> Sequence[ChunkHit]:
        fresh = Ranking(lambda limit: others.ask(query, limit, only or within))
        ranking = rankings.setdefault((hash(query.terms.tobytes()), tuple(only)), fresh)
        return ranking.best(count, lambda hit: hit is not _GONE and hit.video_id not in known)

    find = find_entries if isinstance(others, _Entries) else find_uploads
    while found := find(footage, lookup, others.open, settings):
        known.update(copy.other_video_id for copy in found)
        yield from found


def _evidence(copy: AlignedCopy) -> Evidence:
    """Describe a copy whose other side is the entry."""
    told = copy_message(copy)
    return Evidence(
        entry_id=copy.other_video_id,
        kind=KIND_COPY,
        score=told.score,
        segments=told.segments,
        changes=told.changes,
        inconclusive=copy.inconclusive,
    )
