"""Entries that are videos, matched as copies."""

from collections.abc import Callable, Iterator, Sequence

from resight.copies.candidates import Hit, Lookup, indexed_vector
from resight.copies.check import find_copies
from resight.copies.footage import Footage
from resight.copies.results import Copy
from resight.moderation.contents import footage_of, read_chunk
from resight.moderation.matching import Match, Ranking, Tick, share_after
from resight.search import vocabulary
from resight.search.terms import SparseVector
from resight.settings import Settings
from resight.settings.copies import CopySettings
from resight.storage.catalog import chunks, groups, outlines, videos
from resight.storage.catalog.fellows import fellows_of
from resight.storage.catalog.moderation import entries
from resight.storage.copy_messages import copy_message
from resight.storage.footage import open_footage
from resight.storage.index.entries import EntryIndex
from resight.storage.stores import Stores
from resight.v1.analysis_pb2 import Features
from resight.v1.moderation_pb2 import KIND_COPY, Evidence

NAMED_AT_ONCE = 200
"""Videos that one query is told to keep to."""
_GONE = Hit("", 0, 0, 0)


class VideoMatcher:
    """A `Matcher`."""

    def __init__(self, settings: Settings, stores: Stores) -> None:
        self._settings, self._stores = settings.copies, stores
        fewer = settings.copies.candidates.model_copy(update=settings.moderation.videos.model_dump())
        self._for_uploads = settings.copies.model_copy(update={"candidates": fewer})
        self._index = EntryIndex(stores.index().collections, "videos", f"vocabulary {vocabulary.VERSION}")

    def index(self, entry_id: str, contents: Features) -> None:
        blobs = self._stores.blobs
        footage = footage_of(contents, blobs)
        self._index.add(
            entry_id, (indexed_vector(footage, read_chunk(each, blobs)) for each in contents.chunks)
        )

    def check(self, video: Features) -> list[Evidence]:
        twins = entries.with_bytes(self._stores.catalog, video.media.sha256)
        found = [Copy.whole(entry_id, video.media.duration_s) for entry_id in twins]
        if video.media.strip:
            found += self._among_entries(video, set(twins))
        return list(map(_evidence, found))

    def shown_in(self, allowed: Features, entry_id: str) -> Evidence:
        if entry_id in entries.with_bytes(self._stores.catalog, allowed.media.sha256):
            return _evidence(Copy.whole(entry_id, allowed.media.duration_s))
        return next(map(_evidence, self._among_entries(allowed, set(), [entry_id])), Evidence())

    def look_back(self, entry_id: str, contents: Features, known: set[str], tick: Tick) -> Iterator[Match]:
        catalog, limits = self._stores.catalog, self._settings.groups
        for twin in videos.records_with(catalog, contents.media.sha256):
            if twin.video_id not in known:
                known.add(twin.video_id)
                yield Match(
                    twin.video_id, twin.revision, _evidence(Copy.whole(entry_id, contents.media.duration_s))
                )

        revisions, rounds = {}, 0.0
        footage = footage_of(contents, self._stores.blobs)

        def open_video(video_id: str) -> Footage | None:
            if (outline := outlines.outline_of(catalog, video_id)) is None:
                return None
            revisions[video_id] = outline.upload.revision
            return open_footage(outline, self._stores)

        def ask(query: SparseVector, count: int, within: Sequence[str]) -> list[Hit]:
            nonlocal rounds
            rounds += 1 / contents.media.duration_s  # a round makes about one query for each second
            tick(share_after(rounds))
            scored = self._stores.chunk_index().best(query, count, within=within)
            records = {each.chunk_id: each for each in chunks.current(catalog, [key for key, _ in scored])}
            return [
                Hit(record.video_id, record.start_s, record.end_s, score)
                if (record := records.get(key))
                else _GONE
                for key, score in scored
            ]

        def search(within: Sequence[str]) -> Iterator[Match]:
            for copy in _all_copies(footage, ask, open_video, known, within, self._settings):
                yield Match(
                    copy.other_video_id, revisions[copy.other_video_id], _evidence(copy.reversed(entry_id))
                )

        yield from search(())
        # The words of a viral clip weigh too little in open competition, so its copies are sought by name.
        if viral := groups.viral(catalog, limits.viral_videos, limits.viral_share):
            yield from search(viral)
        fellows = sorted(fellows_of(catalog, known) - known)
        for start in range(0, len(fellows), NAMED_AT_ONCE):
            yield from search(fellows[start : start + NAMED_AT_ONCE])

    def _among_entries(self, video: Features, known: set[str], within: Sequence[str] = ()) -> Iterator[Copy]:
        catalog, blobs = self._stores.catalog, self._stores.blobs
        read: dict[str, Features] = {}

        def open_entry(entry_id: str) -> Footage:
            return footage_of(read[entry_id], blobs)

        def ask(query: SparseVector, count: int, only: Sequence[str]) -> list[Hit]:
            best, hits = self._index.best(query, count, only), []
            read.update(entries.matching_contents(catalog, {hit.entry_id for hit in best} - read.keys()))
            for hit in best:
                chunk = read[hit.entry_id].chunks[hit.part] if hit.entry_id in read else None
                hits.append(Hit(hit.entry_id, chunk.start_s, chunk.end_s, hit.score) if chunk else _GONE)
            return hits

        return _all_copies(footage_of(video, blobs), ask, open_entry, known, within, self._for_uploads)


def _all_copies(
    footage: Footage,
    ask: Lookup,
    open_other: Callable[[str], Footage | None],
    known: set[str],
    within: Sequence[str],
    settings: CopySettings,
) -> Iterator[Copy]:
    """One check finds only a few for each moment. So check again without those, until none is new."""
    rankings: dict[tuple[int, tuple[str, ...]], Ranking[Hit]] = {}

    def lookup(query: SparseVector, count: int, only: Sequence[str]) -> Sequence[Hit]:
        fresh = Ranking(lambda limit: ask(query, limit, only or within))
        ranking = rankings.setdefault((hash(query.terms.tobytes()), tuple(only)), fresh)
        return ranking.best(count, lambda hit: hit is not _GONE and hit.video_id not in known)

    while found := find_copies(footage, lookup, open_other, settings, discount_common=False):
        known.update(copy.other_video_id for copy in found)
        yield from found


def _evidence(copy: Copy) -> Evidence:
    """Of a copy whose other side is the entry."""
    told = copy_message(copy)
    return Evidence(
        entry_id=copy.other_video_id,
        kind=KIND_COPY,
        score=told.score,
        segments=told.segments,
        changes=told.changes,
    )
