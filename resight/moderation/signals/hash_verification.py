"""Decides what near hashes prove, by comparing the pixels of their frames.

Between two photographs, near hashes are evidence by themselves. Graphics that share a layout have near hashes
too, so their keyframes must be similar as well. Only a picture that agrees throughout with a keyframe blocks.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from resight.models.arrays import Array
from resight.moderation.signals.contents import footage_of
from resight.moderation.signals.hash_candidates import MAX_DISTANCE, is_plain
from resight.storage.blobs import Blobs
from resight.storage.messages import VideoOrEntry
from resight.storage.packs import load_keyframes
from resight.v1.analysis_pb2 import Box
from resight.v1.match_pb2 import Segment
from resight.v1.moderation_pb2 import KIND_SIGHTING, Evidence, Kind
from resight.v1.stored_pb2 import EntryContents
from resight.video import pdq
from resight.video.frame_hashes import MAX_MARGINS, inside, read_hashes
from resight.vision.copy_alignment.discounts import card_spans
from resight.vision.local_features.described_frames import decoded
from resight.vision.regions.comparison import agrees_throughout

SIDE = 192
"""Pixels of the square in which two pictures are correlated. Different words still differ at this size."""
MIN_CORRELATION = 0.6
OTHER_COLOUR = 48
"""Levels by which a channel differs between two colours that nobody would confuse."""
MAX_RECOLOURED = 0.15
"""The pixels of a graphic that may have another colour, as a share of those that are not its background."""
MAX_FLAT = 55
"""The percentage of a photograph that may have no detail. A flatter frame is taken for a graphic."""
UNSEEN_GRAPHIC_DISTANCE = 16
"""Bits within which the hashes of two graphics are evidence, if the upload's was too brief for a keyframe."""
MAX_GAP_S = 0.5
"""Frames that match are one segment while they are no further apart."""
CACHED_KEYFRAMES = 4


def verify(
    pairs: Array,
    video: VideoOrEntry,
    entry_id: str,
    kind: Kind.ValueType,
    contents: EntryContents,
    blobs: Blobs,
) -> Evidence | None:
    """Return the evidence in one video's `PAIR`s with one entry, if any holds."""
    is_picture = kind == KIND_SIGHTING
    pairs = pairs if is_picture else _outside_cards(pairs, contents, blobs)
    shown, banked = _Keyframes(video, blobs), _Keyframes(contents, blobs)
    is_graphic = are_graphics(pairs["shown"]) | are_graphics(pairs["banked"])
    holds = np.where(
        is_graphic,
        (pairs["distance"] <= UNSEEN_GRAPHIC_DISTANCE) & ~shown.are_kept(pairs["shown"]),
        pairs["distance"] <= (pdq.MATCH_DISTANCE if is_picture else MAX_DISTANCE),
    )

    def banked_views(pair: Array) -> Iterator[Array]:
        if is_picture:
            return (
                inside(banked.read(0), each["margins"]) for each in read_hashes(contents.media.frame_hashes)
            )
        frame = pair["banked"]
        return (inside(banked.read(each), frame["margins"]) for each in banked.showing(frame)[:2])

    is_conclusive = False
    for members, aligned in _aligned_keyframes(pairs, is_graphic | is_picture, shown, banked_views):
        if aligned.is_similar():
            holds[members] = True
            if is_picture and not is_conclusive:
                is_conclusive = aligned.is_identical(is_graphic=bool(is_graphic[members].any()))
    if not holds.any():
        return None
    runs = list(runs_of(pairs[holds]))
    return Evidence(
        entry_id=entry_id,
        kind=kind,
        score=score_of(pairs[holds]),
        inconclusive=not is_conclusive,
        segments=(segment_of(run, is_picture) for run in runs),
        boxes=(box for run in runs for box in boxes_of(run) if is_picture),
    )


@dataclass(frozen=True, slots=True)
class AlignedPair:
    """Two pictures in colour, of one shape, with the upload's rotated to lie as the entry's does."""

    banked: Array
    shown: Array
    correlation: float
    """The correlation of their detail, from 0 to 1. A negative correlates as the picture itself does."""

    def is_similar(self) -> bool:
        return self.correlation >= MIN_CORRELATION

    def is_identical(self, *, is_graphic: bool) -> bool:
        """A filter leaves a photograph what it was. A flag or a sign in other colours is another."""
        if is_graphic and self._is_recoloured():
            return False
        return agrees_throughout(_grey(self.banked), _grey(self.shown))

    def _is_recoloured(self) -> bool:
        banked, shown = (
            cv2.GaussianBlur(each, (0, 0), 1.5).astype(int) for each in (self.banked, self.shown)
        )
        background = np.median(banked, axis=(0, 1))
        changed, drawn = ((np.abs(banked - each).max(2) > OTHER_COLOUR).sum() for each in (shown, background))
        return bool(changed > MAX_RECOLOURED * drawn)


def _align(banked: Array, shown: Array) -> AlignedPair:
    """Rotate or mirror the upload's picture in the way that fits the entry's best."""
    ours = _detail(banked)
    correlations = [abs(float(np.vdot(ours, each))) for each in _orientations(_detail(shown))]
    # A symmetric picture fits in several ways, of which the first is the least surprising.
    best = int(np.argmax(np.round(correlations, 2) - 0.02 * (np.arange(len(correlations)) > 0)))
    shown = np.ascontiguousarray(_orientations(shown)[best])
    size = min(banked.shape[1], shown.shape[1]), min(banked.shape[0], shown.shape[0])
    first, second = (cv2.resize(each, size, interpolation=cv2.INTER_AREA) for each in (banked, shown))
    return AlignedPair(first, second, correlations[best])


def _orientations(picture: Array) -> list[Array]:
    return [np.rot90(side, turns) for side in (picture, picture[:, ::-1]) for turns in range(4)]


def _detail(picture: Array) -> Array:
    """Return a unit vector of a picture's detail, without the border, which may hold a line of margin."""
    square = cv2.resize(_grey(picture), (SIDE, SIDE), interpolation=cv2.INTER_AREA)[3:-3, 3:-3]
    fine, coarse = (cv2.GaussianBlur(square.astype(np.float32), (0, 0), sigma) for sigma in (1.5, 4))
    return np.asarray((fine - coarse) / (np.linalg.norm(fine - coarse) + 1e-6))


def _grey(picture: Array) -> Array:
    return cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)


class _Keyframes:
    def __init__(self, video: VideoOrEntry, blobs: Blobs) -> None:
        self._times_s = np.array([each.time_s for each in video.keyframes], np.float32)
        self.read = lru_cache(CACHED_KEYFRAMES)(
            lambda number: decoded(next(load_keyframes(blobs, [video.keyframes[number]])), cv2.IMREAD_COLOR)
        )

    def are_kept(self, frames: Array) -> Array:
        """Say which of some hashes stand for a keyframe."""
        first, stop = np.searchsorted(self._times_s, [frames["start_s"], frames["end_s"]])
        return np.asarray(first < stop)

    def showing(self, frame: Array) -> range:
        """List the keyframes that a hash stands for or, if there is none, the one on each side of it."""
        first, stop = np.searchsorted(self._times_s, [frame["start_s"], frame["end_s"]]).tolist()
        return range(first, stop) or range(max(0, first - 1), min(len(self._times_s), first + 1))


def _aligned_keyframes(
    pairs: Array, wanted: Array, shown: _Keyframes, banked_views: Callable[[Array], Iterator[Array]]
) -> Iterator[tuple[list[int], AlignedPair]]:
    """Align each of the upload's keyframes with the entry's once, and say which pairs that speaks for."""
    members: dict[int, list[int]] = {}
    for number in np.flatnonzero(wanted).tolist():
        for keyframe in shown.showing(pairs[number]["shown"]):
            members.setdefault(keyframe, []).append(number)
    for keyframe, numbers in sorted(members.items()):
        nearest_last = sorted(pairs[numbers], key=lambda pair: -pair["distance"])
        by_view = {pair["shown"]["margins"].tobytes(): pair for pair in nearest_last}
        views = (
            _align(ours, inside(shown.read(keyframe), pair["shown"]["margins"]))
            for pair in list(by_view.values())[-1 - MAX_MARGINS :]
            for ours in banked_views(pair)
        )
        yield numbers, max(views, key=lambda aligned: aligned.correlation)


def are_graphics(frames: Array) -> Array:
    return np.asarray((frames["flat"] > MAX_FLAT) | is_plain(frames))


def _outside_cards(pairs: Array, contents: EntryContents, blobs: Blobs) -> Array:
    for start_s, end_s in card_spans(footage_of(contents, blobs)):
        middles_s = (pairs["banked"]["start_s"] + pairs["banked"]["end_s"]) / 2
        pairs = pairs[(middles_s < start_s) | (middles_s > end_s)]
    return pairs


def runs_of(pairs: Array, max_gap_s: float = MAX_GAP_S) -> Iterator[Array]:
    pairs = pairs[np.argsort(pairs["shown"]["start_s"], kind="stable")]
    gaps_s = pairs["shown"]["start_s"][1:] - pairs["shown"]["end_s"][:-1]
    yield from np.split(pairs, np.flatnonzero(gaps_s > max_gap_s) + 1)


def score_of(pairs: Array) -> float:
    return round(1 - int(pairs["distance"].min()) / 128, 4)


def segment_of(run: Array, is_picture: bool) -> Segment:
    segment = Segment()
    segment.start_s, segment.end_s = _hull(run["shown"])
    if not is_picture:
        segment.other_start_s, segment.other_end_s = _hull(run["banked"])
    return segment


def boxes_of(run: Array) -> Iterator[Box]:
    left, top, right, bottom = run[run["distance"].argmin()]["shown"]["margins"].tolist()
    for time_s in _hull(run["shown"]):
        yield Box(time_s=time_s, x=left, y=top, w=1 - left - right, h=1 - top - bottom)


def _hull(frames: Array) -> tuple[float, float]:
    return round(float(frames["start_s"].min()), 3), round(float(frames["end_s"].max()), 3)
