"""Finds single frames of banked videos and pictures, however brief or plain they are.

hash_candidates.py pairs frames whose PDQ hashes are near, and hash_verification.py decides what the pairs
prove. A banked picture, or a video that resight 0.1 analysed, is given its hashes here on first use.
"""

import copy
import threading
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

import numpy as np
from sqlalchemy import select

from resight.models.arrays import Array
from resight.moderation.banks import entries
from resight.moderation.signals import EntryCache, Match, Signal, Tick
from resight.moderation.signals.contents import footage_of
from resight.moderation.signals.hash_candidates import HashedFrames, among_entries, among_uploads
from resight.moderation.signals.hash_verification import MAX_GAP_S, verify
from resight.storage.blobs import Blobs
from resight.storage.catalog import analyses, outlines
from resight.storage.catalog.database import Catalog
from resight.storage.catalog.moderation_schema import entry_contents
from resight.storage.messages import AnalysedVideo, VideoOrEntry
from resight.storage.packs import load_keyframes
from resight.storage.stores import Stores
from resight.v1.analysis_pb2 import Keyframe, Media
from resight.v1.match_pb2 import Segment
from resight.v1.moderation_pb2 import KIND_SIGHTING, Evidence, Kind
from resight.v1.stored_pb2 import EntryContents, Outline
from resight.video.frame_hashes import FRAME_HASH, hash_views, read_hashes
from resight.video.results import STRIP_RATE
from resight.vision.local_features.described_frames import decoded

HASHES_AT_ONCE = 200_000
"""Looking back indexes this many hashes of stored videos at once. They take some 100 MB."""


class FrameHashSignal(Signal):
    """Finds what another signal finds, and also any single frame of an entry.

    The hashes of all entries are indexed in memory, and follow the catalog.
    """

    def __init__(self, inner: Signal, kind: Kind.ValueType, stores: Stores) -> None:
        self._inner, self._kind, self._stores = inner, kind, stores
        self._is_pictures = kind == KIND_SIGHTING
        self._entry_hashes = partial(entry_hashes, stores, kind)
        self._cache = EntryCache(stores.catalog, self._entry_hashes)
        self._banked, self._loading = HashedFrames({}), threading.Lock()

    def index(self, entry_id: str, contents: EntryContents) -> None:
        self._entry_hashes(entry_id, contents)
        self._inner.index(entry_id, contents)

    def check(self, video: AnalysedVideo) -> list[Evidence]:
        found = {each.entry_id: each for each in self._inner.check(video)}
        for each in self._evidence_in(video, self._current()):
            found[each.entry_id] = _merged(found.get(each.entry_id), each)
        return list(found.values())

    def shown_in(self, allowed: EntryContents, entry_id: str) -> Evidence:
        found = self._inner.shown_in(allowed, entry_id)
        banked = entries.matching_contents(self._stores.catalog, [entry_id])
        hashes = HashedFrames({key: self._entry_hashes(key, contents) for key, contents in banked.items()})
        for each in self._evidence_in(allowed, hashes):
            found = _merged(found, each)
        return found

    def look_back(
        self, entry_id: str, contents: EntryContents, known: set[str], tick: Tick
    ) -> Iterator[Match]:
        by_frames = {each.video_id: each for each in self._look_back(entry_id, contents, known, tick)}
        for match in self._inner.look_back(entry_id, contents, known, tick):
            also = by_frames.pop(match.video_id, None)
            if also and also.revision == match.revision:
                yield Match(match.video_id, match.revision, _merged(match.evidence, also.evidence))
            else:
                yield match
        known.update(by_frames)
        yield from by_frames.values()

    def _evidence_in(self, video: VideoOrEntry, banked: HashedFrames) -> Iterator[Evidence]:
        blobs = self._stores.blobs
        near = among_entries(video_hashes(video, blobs), banked, plain=self._is_pictures)
        for entry_id, contents in entries.matching_contents(self._stores.catalog, near).items():
            self._entry_hashes(entry_id, contents)  # it may have been added anew since they were indexed
            if found := verify(near[entry_id], video, entry_id, self._kind, contents, blobs):
                yield found

    def _look_back(
        self, entry_id: str, contents: EntryContents, known: set[str], tick: Tick
    ) -> Iterator[Match]:
        catalog, blobs = self._stores.catalog, self._stores.blobs
        banked = self._entry_hashes(entry_id, contents)
        for batch in stored_videos(self._stores, known, tick):
            uploads = HashedFrames({key: read_hashes(each.media.frame_hashes) for key, each in batch.items()})
            for video_id, pairs in among_uploads(banked, uploads, plain=self._is_pictures).items():
                tick(0)
                video = analyses.analysis_of(catalog, video_id)
                if outlines.outline_of(catalog, video_id) != batch[video_id]:
                    continue  # it was replaced, deleted or found damaged meanwhile
                if found := verify(pairs, video, entry_id, self._kind, contents, blobs):
                    yield Match(video_id, batch[video_id].upload.revision, found)

    def _current(self) -> HashedFrames:
        """Return the hashes of the entries that are being matched now."""
        with self._loading:
            self._cache.follow(set(entries.of_kind(self._stores.catalog, self._kind)))
            if self._banked.ids != list(self._cache.items):
                self._banked = HashedFrames(self._cache.items)
            return self._banked


def stored_videos(stores: Stores, known: set[str], tick: Tick) -> Iterator[dict[str, Outline]]:
    """Yield the outlines of the videos not in `known`, in batches, hashing any that lacks hashes."""
    catalog, batch, hashes = stores.catalog, {}, 0
    for outline in outlines.every(catalog):
        if (video_id := outline.upload.video_id) in known:
            continue
        tick(0)
        if lacks_hashes(outline.media):
            if not (video := analyses.analysis_of(catalog, video_id)).HasField("media"):
                continue  # it was deleted meanwhile
            outline.media.frame_hashes = hash_video(video, stores.blobs)
            outlines.add_hashes(catalog, outline, Media(frame_hashes=outline.media.frame_hashes))
        batch[video_id] = outline
        hashes += len(read_hashes(outline.media.frame_hashes))
        if hashes >= HASHES_AT_ONCE:
            yield batch
            batch, hashes = {}, 0
    yield batch


def entry_hashes(stores: Stores, kind: Kind.ValueType, entry_id: str, contents: EntryContents) -> Array:
    """Return the hashes of a banked picture or video. If it has none, they are made and stored."""
    if not contents.media.frame_hashes:
        make = hash_picture if kind == KIND_SIGHTING else hash_video
        contents.media.frame_hashes = make(contents, stores.blobs)
        add_to_entry(stores.catalog, entry_id, contents.media.frame_hashes)
    return read_hashes(contents.media.frame_hashes)


def video_hashes(video: VideoOrEntry, blobs: Blobs) -> Array:
    return read_hashes(hash_video(video, blobs) if lacks_hashes(video.media) else video.media.frame_hashes)


def lacks_hashes(media: Media) -> bool:
    """Say whether resight 0.1 analysed a video. A later analysis has renditions, even if it is blank."""
    return not (media.frame_hashes or media.renditions)


def hash_picture(contents: EntryContents, blobs: Blobs) -> bytes:
    return _packed(_of_keyframes(contents.keyframes[:1], blobs))


def hash_video(video: VideoOrEntry, blobs: Blobs) -> bytes:
    """Hash the keyframes, which are sharp, and the strip, which fills the time between them."""
    footage = footage_of(video, blobs)
    ticks = range(footage.ticks if video.media.strip else 0)
    strip = (_timed(footage.thumbnails(range(tick, tick + 1))[0], tick / STRIP_RATE) for tick in ticks)
    return _packed([*_of_keyframes(video.keyframes, blobs), *strip])


def add_to_entry(catalog: Catalog, entry_id: str, hashes: bytes) -> None:
    this = entry_contents.c.entry_id == entry_id
    with catalog.writing() as connection:
        if stored := connection.scalar(select(entry_contents.c.features).where(this).with_for_update()):
            contents = EntryContents.FromString(stored)
            contents.media.frame_hashes = hashes
            connection.execute(
                entry_contents.update().where(this).values(features=contents.SerializeToString())
            )


def _merged(found: Evidence | None, by_frames: Evidence) -> Evidence:
    """Return the surer of two pieces of evidence of one entry, with the seconds that only the other holds."""
    if found is None or not found.segments:
        return by_frames
    surer, other = (
        (by_frames, found) if found.inconclusive and not by_frames.inconclusive else (found, by_frames)
    )
    added = [part for segment in other.segments for part in _outside(segment, surer.segments)]
    for part in added:
        part.inconclusive |= other.inconclusive
    surer.segments.extend(added)
    surer.segments.sort(key=lambda segment: segment.start_s)
    surer.boxes.extend(
        box for box in other.boxes if any(new.start_s <= box.time_s <= new.end_s for new in added)
    )
    surer.boxes.sort(key=lambda box: box.time_s)
    return surer


def _outside(segment: Segment, others: Iterable[Segment]) -> Iterator[Segment]:
    """Yield the parts of a segment that no other covers, except slivers beside one that does."""
    met = sorted(
        (each.start_s, each.end_s)
        for each in others
        if each.start_s <= segment.end_s and segment.start_s <= each.end_s
    )
    reached_s = segment.start_s
    for start_s, end_s in [*met, (segment.end_s, segment.end_s)]:
        if not met or start_s - reached_s > MAX_GAP_S:
            part = copy.copy(segment)
            part.start_s, part.end_s = reached_s, start_s
            yield part
        reached_s = max(reached_s, end_s)


def _of_keyframes(keyframes: Sequence[Keyframe], blobs: Blobs) -> Iterable[Array]:
    return (_timed(decoded(each), each.time_s) for each in load_keyframes(blobs, keyframes))


def _timed(grey: Array, time_s: float) -> Array:
    views = hash_views(grey)
    views["start_s"], views["end_s"] = time_s, time_s + 1 / STRIP_RATE
    return views


def _packed(views: Iterable[Array]) -> bytes:
    frames = np.concatenate([np.zeros(0, FRAME_HASH), *views])
    return frames[np.argsort(frames["start_s"], kind="stable")].tobytes()
