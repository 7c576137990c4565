"""Videos analysed as the product analyses them, and an exact inverted index in memory."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from resight.settings.copies import CopySettings
from resight.settings.search import SearchSettings
from resight.settings.video import VideoSettings
from resight.video.results import Shot, Summary
from resight.video.scan import scan
from resight.vision.copy_alignment.banked import find_entries, find_uploads
from resight.vision.copy_alignment.candidates import ChunkHit, indexed_vector
from resight.vision.copy_alignment.finder import find_copies
from resight.vision.copy_alignment.footage import Footage, keyframes_around
from resight.vision.copy_alignment.perceptual_hashes import BANK_HASH_STEP, HASH_STEP
from resight.vision.local_features.chunks import cut_chunks
from resight.vision.local_features.described_frames import choose_frames, describe_frames
from tests.clips import write_video
from tests.scenes import FPS

SEARCH = SearchSettings()


@dataclass(frozen=True)
class Video:
    summary: Summary
    frames: list
    pieces: list
    keyframes: list


def analyse(clip):
    keyframes, pieces = [], []
    with TemporaryDirectory() as folder:
        path = write_video(Path(folder) / "clip.mp4", clip, FPS)
        summary = scan(path, VideoSettings(), 1, keyframes.append, pieces.append)
    times_s, shots = [each.time_s for each in keyframes], [each.shot for each in keyframes]
    popups = [at for at, each in enumerate(keyframes) if each.is_popup]
    chosen = [keyframes[at] for at in choose_frames(times_s, shots, SEARCH.features, popups)]
    frames = list(describe_frames(chosen, SEARCH.features))
    return Video(summary, frames, [each.packed for each in pieces], keyframes)


def strung_together(videos):
    """One long video, of videos that are each a whole number of the strip's pieces long."""
    shots, frames, keyframes, start_s = [], [], [], 0
    for video in videos:
        for joined, own in (frames, video.frames), (keyframes, video.keyframes):
            joined += [
                replace(each, time_s=each.time_s + start_s, shot=each.shot + len(shots)) for each in own
            ]
        shots += [Shot(each.start_s + start_s, each.end_s + start_s) for each in video.summary.shots]
        start_s += round(video.summary.duration_s)
    summary = replace(videos[0].summary, duration_s=start_s, shots=tuple(shots), renditions=())
    return Video(summary, frames, [piece for video in videos for piece in video.pieces], keyframes)


class Collection:
    """`work` counts the queries made and what was read of stored videos."""

    hash_step = HASH_STEP

    def __init__(self, **videos):
        self.work = Counter()
        self._videos, self._chunks = {}, []
        self._postings = None
        for video_id, video in videos.items():
            self.add([video_id], video)

    def add(self, video_ids, video, earliest_id=None):
        footage = _footage(video, Counter())
        for chunk in cut_chunks(video.frames, video.summary.shots):
            vector = indexed_vector(footage, chunk, self.hash_step)
            self._chunks += [
                (ChunkHit(each, chunk.start_s, chunk.end_s, 0, earliest_id), vector) for each in video_ids
            ]
        self._videos |= dict.fromkeys(video_ids, video)
        self._postings = None

    def check(self, upload, find=find_copies, **options):
        """The copies of a clip or of an analysed video, by the other video's id."""
        footage = _footage(upload if isinstance(upload, Video) else analyse(upload), Counter())
        self.work.clear()
        copies = find(footage, self._lookup, self.open, CopySettings(), **options)
        return {copy.other_video_id: copy for copy in copies}

    def open(self, video_id):
        return _footage(self._videos[video_id], self.work)

    def _lookup(self, query, count, only):
        self.work["queries"] += 1
        if self._postings is None:
            vectors = [vector for _, vector in self._chunks]
            rows = np.repeat(np.arange(len(vectors)), [len(each.terms) for each in vectors])
            terms = np.concatenate([each.terms for each in vectors])
            weights = np.concatenate([each.weights for each in vectors])
            holders = np.bincount(terms)[terms]
            self._postings = (
                rows,
                terms,
                weights * np.log(1 + (len(vectors) - holders + 0.5) / (holders + 0.5)),
            )
        rows, terms, weights = self._postings
        scores = np.bincount(rows, weights * np.isin(terms, query.terms, kind="table"))
        hits = (replace(self._chunks[at][0], score=scores[at]) for at in np.argsort(-scores) if scores[at])
        return [hit for hit in hits if not only or hit.video_id in only][:count]


class Bank(Collection):
    hash_step = BANK_HASH_STEP

    def check(self, upload):
        return super().check(upload, find_entries)


def look_back(entry, **uploads):
    """The copies of a banked video among uploads that came before it, each as the upload sees it."""
    found = Collection(**uploads).check(entry, find_uploads)
    return {video_id: copy.reversed("entry") for video_id, copy in found.items()}


def _footage(video, work):
    def read_frames(start_s, end_s):
        frames = [frame for frame in video.frames if start_s <= frame.time_s <= end_s]
        work["frames"] += len(frames)
        return frames

    def read_piece(number):
        work["pieces"] += 1
        return video.pieces[number]

    read_keyframes = partial(keyframes_around, video.keyframes, video.summary.shots)
    return Footage(video.summary, read_frames, read_piece, read_keyframes)
