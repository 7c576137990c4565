"""The signal of hash lists: finds the imported hashes of pictures, videos and files.

One index holds every type. An upload asks it for each distinct frame in each orientation, and for its file's
digests. hash_evidence.py decides what the answers prove.
"""

import threading
from collections.abc import Iterator, Sequence

import numpy as np

from resight.models.arrays import Array
from resight.moderation.banks import entries
from resight.moderation.hash_lists import batches
from resight.moderation.signals import Match, Signal, Tick
from resight.moderation.signals.frame_hashes import stored_videos, video_hashes
from resight.moderation.signals.hash_candidates import LINK, HammingIndex, nearest_links
from resight.moderation.signals.hash_evidence import HIT, THE_FILE, evidence_of
from resight.settings import Settings
from resight.storage import files
from resight.storage.catalog import Catalog, outlines, videos
from resight.storage.catalog.videos import Record
from resight.storage.messages import AnalysedVideo
from resight.storage.stores import Stores
from resight.v1.analysis_pb2 import Media
from resight.v1.moderation_pb2 import Evidence
from resight.v1.stored_pb2 import EntryContents, Outline
from resight.v1.upload_pb2 import Upload
from resight.video import pdq
from resight.video.frame_hashes import read_hashes

ORIENTATIONS = 8


class HashIndex:
    """Finds every listed hash within PDQ's distance of a frame, as comparing with each would."""

    def __init__(self, records: Array) -> None:
        self.size = len(records)
        self._entry_ids, self._frames = records["entry_id"].copy(), records["frame"].copy()
        hashes = np.ascontiguousarray(records["hash"])
        quarters = hashes.view(np.uint64)
        self.has_md5 = bool((quarters[:, 0] == quarters[:, 2]).any())  # see `batches.widened`
        self._index = HammingIndex(hashes)

    def hits(self, shown: Array, media: Media) -> Iterator[tuple[str, Array]]:
        """Yield the id of each entry that an upload's frames or digests are near, with its `HIT`s."""
        digests = b"".join(batches.widened(bytes.fromhex(each)) for each in (media.sha256, media.md5))
        found = [np.zeros(0, LINK)]
        for _, rows, distances in self._index.near(np.frombuffer(digests, np.uint8).reshape(-1, 32), 0):
            found.append(np.rec.fromarrays([np.full(len(rows), THE_FILE), rows, distances], LINK))
        variants = pdq.variants(shown["hash"], shown["flipped"])[:, :ORIENTATIONS]
        for asked, rows, distances in self._index.near(variants.reshape(-1, 32), pdq.MATCH_DISTANCE):
            if len(rows):
                found.append(self._thinned(np.rec.fromarrays([asked // ORIENTATIONS, rows, distances], LINK)))
        links = np.concatenate(found)
        links = links[np.argsort(self._entry_ids[links["row"]], kind="stable")]
        entry_ids, starts = np.unique(self._entry_ids[links["row"]], return_index=True)
        hits = np.rec.fromarrays([links["query"], self._frames[links["row"]], links["distance"]], HIT)
        yield from zip(map(bytes.decode, entry_ids.tolist()), np.split(hits, starts[1:]), strict=False)

    def _thinned(self, links: Array) -> Array:
        """Keep each frame's nearest on either side, since in two still videos all frames are near all."""
        first_rows = links["row"] - self._frames[links["row"]]
        of_shown = nearest_links(links, links["query"] * self.size + first_rows)
        return np.concatenate([of_shown, nearest_links(links, links["row"])])


class ListedHashSignal(Signal):
    """Holds every imported hash in memory, and follows the catalog's batches."""

    def __init__(self, _settings: Settings, stores: Stores) -> None:
        self._stores, self._loading = stores, threading.Lock()
        self._segments: list[tuple[set[str], HashIndex]] = []

    def index(self, entry_id: str, contents: EntryContents) -> None:
        """The transaction that imported it has put it in a batch."""

    def check(self, video: AnalysedVideo) -> list[Evidence]:
        shown = video_hashes(video, self._stores.blobs)
        return _evidence_in(video.media, shown, self._current(), self._stores.catalog)

    def shown_in(self, allowed: EntryContents, entry_id: str) -> Evidence:
        catalog, shown = self._stores.catalog, video_hashes(allowed, self._stores.blobs)
        indexes = [_index_of(*each) for each in entries.matching_contents(catalog, [entry_id]).items()]
        return next(iter(_evidence_in(allowed.media, shown, indexes, catalog)), Evidence())

    def look_back(
        self, entry_id: str, contents: EntryContents, known: set[str], tick: Tick
    ) -> Iterator[Match]:
        for video, [found] in among_stored(_index_of(entry_id, contents), self._stores, known, tick):
            known.add(video.video_id)
            yield Match(video.video_id, video.revision, found)

    def _current(self) -> list[HashIndex]:
        """Index new batches together with any segment that is not much larger, so that segments stay few."""
        catalog = self._stores.catalog
        with self._loading:
            present = batches.all_ids(catalog)
            segments = [(ids, index) for ids, index in self._segments if ids <= present]
            if new := present.difference(*(ids for ids, _ in segments)):
                records = batches.read(catalog, new)
                while segments and segments[-1][1].size <= 2 * len(records):
                    ids, _ = segments.pop()
                    new, records = new | ids, np.concatenate([batches.read(catalog, ids), records])
                segments.append((new, HashIndex(records)))
            self._segments = segments
            return [index for _, index in segments]


def among_stored(
    index: HashIndex, stores: Stores, known: set[str], tick: Tick
) -> Iterator[tuple[Upload, list[Evidence]]]:
    """Yield each stored video, outside `known`, that some hashes match. No file is decoded again."""
    for batch in stored_videos(stores, known, tick):
        for video in batch.values():
            tick(0)
            if index.has_md5 and not video.media.md5:
                _add_md5(video, stores.catalog)
            if found := _evidence_in(
                video.media, read_hashes(video.media.frame_hashes), [index], stores.catalog
            ):
                yield video.upload, found
    for record in videos.failed_files(stores.catalog):
        tick(0)
        if record.video_id not in known and (found := in_failed_file(record, index, stores.catalog)):
            yield Upload(video_id=record.video_id, revision=record.revision), found


def in_failed_file(record: Record, index: HashIndex, catalog: Catalog) -> list[Evidence]:
    """Match a file that could not be analysed, of which only the digests are known."""
    media = Media(sha256=record.sha256, md5=record.md5 or "")
    if index.has_md5 and not media.md5:
        media.md5 = files.md5_if_unchanged(record.uri, record.stamp)
    return _evidence_in(media, read_hashes(b""), [index], catalog)


def _add_md5(video: Outline, catalog: Catalog) -> None:
    """Give a video that resight 0.1 stored its digest, if its file still lies unchanged on this machine."""
    record = videos.record_of(catalog, video.upload.video_id)
    if record and record.sha256 == video.media.sha256:
        video.media.md5 = files.md5_if_unchanged(record.uri, record.stamp)
        if video.media.md5:
            outlines.add_hashes(catalog, video, Media(md5=video.media.md5))


def _index_of(entry_id: str, contents: EntryContents) -> HashIndex:
    return HashIndex(batches.records_of({entry_id: contents.hash}))


def _evidence_in(
    media: Media, shown: Array, indexes: Sequence[HashIndex], catalog: Catalog
) -> list[Evidence]:
    hits = {entry_id: own for index in indexes for entry_id, own in index.hits(shown, media)}
    matching = entries.matching_contents(catalog, hits)
    found = (evidence_of(key, contents.hash, hits[key], shown, media) for key, contents in matching.items())
    return list(filter(None, found))
