"""The sound of a stored video or an entry: reading its peaks, indexing them, and comparing two copies'."""

from collections.abc import Sequence
from math import log2

from resight.models.arrays import Array
from resight.storage.blobs import Blobs
from resight.storage.catalog.outlines import outline_of
from resight.storage.index.sounds import SoundIndex
from resight.storage.stores import Stores
from resight.v1.sound_pb2 import (
    SOUND_MATCH_DIFFERENT,
    SOUND_MATCH_MUTED,
    SOUND_MATCH_SAME,
    SOUND_MATCH_SILENT,
    SOUND_MATCH_UNSPECIFIED,
    SoundMatch,
    SoundTrack,
)
from resight.v1.stored_pb2 import Outline
from resight.video.sound_peaks import read_peaks
from resight.vision.copy_alignment.results import AlignedCopy
from resight.vision.sound_alignment.comparison import is_audible, is_within, plays_the_same, sampled_windows
from resight.vision.sound_alignment.triplets import window_terms

ALIKE_HITS = 16
ALIKE_TERMS = 20
"""Two windows of one sound share about a hundred terms, and two of unrelated sounds a few."""


def peaks_of(track: SoundTrack, blobs: Blobs) -> Array:
    """The blob is read whole, and so verified: changed peaks would fail to match, and raise nothing."""
    return read_peaks(blobs.get(track.blob)[track.offset : track.offset + track.size])


def index_sound(video_id: str, stores: Stores) -> None:
    if (outline := outline_of(stores.catalog, video_id)) is not None:
        sound = outline.media.sound
        tracks = (peaks_of(track, stores.blobs) for track in sound.tracks)
        SoundIndex(stores.index().collections).add(
            video_id, tracks, outline.upload.revision, is_whole=not sound.partial_cause
        )


def compare_sound(copy: AlignedCopy, upload: Outline, other: Outline, blobs: Blobs) -> SoundMatch.ValueType:
    """Compare what two videos play while they show the same footage."""
    if any(not each.media.HasField("sound") or each.media.sound.partial_cause for each in (upload, other)):
        return SOUND_MATCH_UNSPECIFIED
    mine = _audible(upload, copy, blobs)
    theirs = _audible(other, copy.reversed(upload.upload.video_id), blobs)
    if not mine or not theirs:
        return SOUND_MATCH_MUTED if mine or theirs else SOUND_MATCH_SILENT
    speed = log2(copy.changes.speed) if _moves(copy) else 0
    is_same = any(plays_the_same(one, each, speed) for one in mine for each in theirs)
    return SOUND_MATCH_SAME if is_same else SOUND_MATCH_DIFFERENT


def sounding_alike(upload: Outline, stores: Stores) -> list[str]:
    """Name a few videos that may have an upload's sound, unchanged. None of them is verified."""
    tracks = filter(is_audible, (peaks_of(track, stores.blobs) for track in upload.media.sound.tracks))
    queries = [window_terms(peaks, window) for peaks in tracks for window in sampled_windows(peaks)]
    answers = SoundIndex(stores.index().collections).best([each for each in queries if len(each)], ALIKE_HITS)
    alike = {hit.key.owner_id for answer in answers for hit in answer if hit.shared >= ALIKE_TERMS}
    return sorted(alike - {upload.upload.video_id})


def is_one_still(copy: AlignedCopy, upload: Outline) -> bool:
    """Say whether all that two videos share is a single picture in which nothing moves."""
    shots = [
        shot
        for shot in upload.shots
        if any(min(shot.end_s, each.end_s) - max(shot.start_s, each.start_s) > 1 for each in copy.segments)
    ]
    return not _moves(copy) and len(shots) <= 1


def _moves(copy: AlignedCopy) -> bool:
    return any(segment.moves for segment in copy.segments)


def _audible(video: Outline, copy: AlignedCopy, blobs: Blobs) -> Sequence[Array]:
    """Return the peaks of each track during a copy. A still picture could be aligned anywhere, so has all."""
    tracks = [peaks_of(track, blobs) for track in video.media.sound.tracks if not track.is_hidden]
    if _moves(copy):
        spans = [(each.start_s, each.end_s) for each in copy.segments]
        tracks = [peaks[is_within(peaks, spans)] for peaks in tracks]
    return list(filter(is_audible, tracks))
