"""Adds a check by frame hashes to the matcher of videos or of pictures."""

import copy
import threading
from collections.abc import Iterable, Iterator

from resight.models.arrays import Array
from resight.moderation.banks import entries
from resight.moderation.signals import hash_records, hash_stored
from resight.moderation.signals.hash_candidates import HashedFrames, among_entries, among_uploads
from resight.moderation.signals.hash_verification import MAX_GAP_S, verify
from resight.moderation.signals.signal import Match, Signal, Tick
from resight.storage.catalog import analyses, outlines
from resight.storage.messages import AnalysedVideo, VideoOrEntry
from resight.storage.stores import Stores
from resight.v1.match_pb2 import Segment
from resight.v1.moderation_pb2 import KIND_SIGHTING, Evidence, Kind
from resight.v1.stored_pb2 import EntryContents, Outline
from resight.video.frame_hashes import read_hashes

HASHES_AT_ONCE = 200_000
"""Of stored videos, in looking back. They take some 50 MB with their index."""


class FrameHashSignal:
    """A `Matcher` that finds what another finds, and also any single frame of an entry.

    The hashes of all entries are indexed in memory, and follow the catalog.
    """

    def __init__(self, matcher: Signal, kind: Kind.ValueType, stores: Stores) -> None:
        self._matcher, self._kind, self._stores = matcher, kind, stores
        self._is_pictures = kind == KIND_SIGHTING
        self._by_entry: dict[str, Array] = {}
        self._banked, self._loading = HashedFrames({}), threading.Lock()

    def index(self, entry_id: str, contents: EntryContents) -> None:
        self._entry_hashes(entry_id, contents)
        self._matcher.index(entry_id, contents)

    def check(self, video: AnalysedVideo) -> list[Evidence]:
        found = {each.entry_id: each for each in self._matcher.check(video)}
        for each in self._evidence_in(video, self._current()):
            found[each.entry_id] = _merged(found.get(each.entry_id), each)
        return list(found.values())

    def shown_in(self, allowed: EntryContents, entry_id: str) -> Evidence:
        found = self._matcher.shown_in(allowed, entry_id)
        for each in self._evidence_in(allowed, HashedFrames(self._hashes_of([entry_id]))):
            found = _merged(found, each)
        return found

    def look_back(
        self, entry_id: str, contents: EntryContents, known: set[str], tick: Tick
    ) -> Iterator[Match]:
        by_frames = {each.video_id: each for each in self._look_back(entry_id, contents, known, tick)}
        for match in self._matcher.look_back(entry_id, contents, known, tick):
            also = by_frames.pop(match.video_id, None)
            if also and also.revision == match.revision:
                yield Match(match.video_id, match.revision, _merged(match.evidence, also.evidence))
            else:
                yield match
        known.update(by_frames)
        yield from by_frames.values()

    def _evidence_in(self, video: VideoOrEntry, banked: HashedFrames) -> Iterator[Evidence]:
        blobs = self._stores.blobs
        shown = read_hashes(
            hash_stored.hash_video(video, blobs)
            if hash_stored.lacks_hashes(video.media)
            else video.media.frame_hashes
        )
        near = among_entries(shown, banked, plain=self._is_pictures)
        for entry_id, contents in entries.matching_contents(self._stores.catalog, near).items():
            self._entry_hashes(entry_id, contents)  # it may have been added anew since they were indexed
            if found := verify(near[entry_id], video, entry_id, self._kind, contents, blobs):
                yield found

    def _look_back(
        self, entry_id: str, contents: EntryContents, known: set[str], tick: Tick
    ) -> Iterator[Match]:
        catalog, blobs = self._stores.catalog, self._stores.blobs
        banked = self._entry_hashes(entry_id, contents)
        for batch in self._stored_videos(known, tick):
            uploads = HashedFrames({key: read_hashes(each.media.frame_hashes) for key, each in batch.items()})
            for video_id, pairs in among_uploads(banked, uploads, plain=self._is_pictures).items():
                tick(0)
                video = analyses.analysis_of(catalog, video_id)
                if outlines.outline_of(catalog, video_id) != batch[video_id]:
                    continue  # it was replaced, deleted or found damaged meanwhile
                if found := verify(pairs, video, entry_id, self._kind, contents, blobs):
                    yield Match(video_id, batch[video_id].upload.revision, found)

    def _stored_videos(self, known: set[str], tick: Tick) -> Iterator[dict[str, Outline]]:
        """The outlines of all videos but some, in batches. One that lacks its hashes is given them, once."""
        catalog, batch, hashes = self._stores.catalog, {}, 0
        for outline in hash_records.every_outline(catalog):
            if (video_id := outline.upload.video_id) in known:
                continue
            tick(0)
            if hash_stored.lacks_hashes(outline.media):
                if not (video := analyses.analysis_of(catalog, video_id)).HasField("media"):
                    continue  # it was deleted meanwhile
                made = hash_stored.hash_video(video, self._stores.blobs)
                hash_records.add_to_video(catalog, outline, made)
                outline.media.frame_hashes = made
            batch[video_id] = outline
            hashes += len(read_hashes(outline.media.frame_hashes))
            if hashes >= HASHES_AT_ONCE:
                yield batch
                batch, hashes = {}, 0
        yield batch

    def _current(self) -> HashedFrames:
        """The hashes of the entries that are being matched now."""
        with self._loading:
            wanted = set(entries.of_kind(self._stores.catalog, self._kind))
            # A damaged entry stays wanted and unread, which is no reason to index the others again.
            added = self._hashes_of(wanted - self._by_entry.keys())
            if added or not wanted.issuperset(self._by_entry):
                kept = {key: hashes for key, hashes in self._by_entry.items() if key in wanted}
                self._by_entry = kept | added
                self._banked = HashedFrames(self._by_entry)
            return self._banked

    def _hashes_of(self, entry_ids: Iterable[str]) -> dict[str, Array]:
        found = entries.matching_contents(self._stores.catalog, entry_ids)
        return {entry_id: self._entry_hashes(entry_id, contents) for entry_id, contents in found.items()}

    def _entry_hashes(self, entry_id: str, contents: EntryContents) -> Array:
        """An entry that lacks its hashes is given them, once."""
        if not contents.media.frame_hashes:
            make = hash_stored.hash_picture if self._is_pictures else hash_stored.hash_video
            contents.media.frame_hashes = make(contents, self._stores.blobs)
            hash_records.add_to_entry(self._stores.catalog, entry_id, contents.media.frame_hashes)
        return read_hashes(contents.media.frame_hashes)


def _merged(found: Evidence | None, by_frames: Evidence) -> Evidence:
    """The surer of two pieces of evidence of one entry, with the seconds that only the other holds."""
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
    """The parts of a segment that no other covers, but for slivers beside one that does."""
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
