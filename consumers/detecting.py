"""Chooses which keyframes the detector sees and at what resolution, and runs it on them, on all cores.

It first sees a few, the anchors. Where two of these disagree it sees the keyframe midway too, and so on.
Elsewhere a straight line between their boxes does as well. A brief shot gets one look, and so does a still.
"""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, groupby

import cv2
import numpy as np

from resight.models.arrays import Array, Picture
from resight.models.detector import Detector, Encoding
from resight.models.parallel import map_ahead
from resight.settings import Settings
from resight.settings.vision import DetectionSettings
from resight.storage.blobs import Blobs
from resight.storage.packs import read_keyframes
from resight.storage.vision_messages import decode_grey, decode_picture
from resight.v1.analysis_pb2 import Keyframe
from resight.vision.detection.boxes import area, intersection, iou
from resight.vision.detection.detections import SURE_SCORE, Detections, detect
from resight.vision.detection.restoration import restored

ANCHOR_GAP_S = 4.0
"""There is an anchor about this often, however few keyframes there are."""
CLOSE_ALLOWANCE = 0.15
"""Close-ups may disagree by this much more, since parts of bodies come and go at their edges."""
CLOSE_GAP_S = 0.9
"""The detector looks between close-ups only if they are further apart than this."""
FAR_STRICTNESS = 0.1
"""Distant views may disagree by this much less, since small things that pass each other are soon confused."""
FLEETING_SHOT_S = 0.5
"""A briefer shot is seen in as few pixels as a close-up, if only its subject is described."""
STILL_LEVELS = 10
"""Two keyframes show one still if no part of them differs by more grey levels than this."""
CLOSE_SIZE = 0.25
"""A keyframe is a close-up if its largest object fills this share of it."""
FAR_SIZE = 0.06
"""A keyframe is a distant view if its largest object fills less than this share of it."""
TINY_SIZE = 0.005
"""A detection is tiny if it fills less than this share of the picture."""
CROWD_COUNT = 15
"""A keyframe shows a crowd from this many tiny detections, each counting by its score."""

ANCHORS_AHEAD = 3
"""An anchor's resolution follows from those this far before it, so results never depend on the cores."""
_ANCHORS_REMEMBERED = 3

_MIDDLE = np.array([1, 1, 1, 1]) / 3
_SCORE_POWER = 4
"""This power makes unsure boxes count for little, since they come and go where nothing moves."""


@dataclass(frozen=True)
class DetectedKeyframe:
    number: int
    """This is the keyframe's position in its video."""
    picture: Picture
    encoding: Encoding
    detections: Detections
    """These are found without TIFN, which must wait for the keyframes before."""


@dataclass(frozen=True)
class _Gap:
    """A gap is the run of keyframes that leads up to an anchor."""

    start: DetectedKeyframe
    end: DetectedKeyframe
    jpegs: dict[int, bytes]
    """The keyframes between the ends are read only if the ends disagree."""


class DetectorPass:
    """Iterates over what the detector saw of one video, in order of time."""

    def __init__(
        self, keyframes: Sequence[Keyframe], blobs: Blobs, detector: Detector, settings: Settings
    ) -> None:
        self._keyframes, self._blobs, self._detector = keyframes, blobs, detector
        self._settings, self._workers = settings.detection, settings.inference.workers
        fleeting_s = min(FLEETING_SHOT_S, settings.reid.major.short_shot_s)
        self._fleeting_shots = {
            shot
            for shot, own in groupby(keyframes, key=lambda keyframe: keyframe.shot)
            if 0 < np.ptp([keyframe.time_s for keyframe in own]) < fleeting_s
        }

    def __iter__(self) -> Iterator[DetectedKeyframe]:
        return chain.from_iterable(
            map_ahead(self._fill, self._gaps(), self._workers, ahead=self._workers + 1)
        )

    def _anchors(self) -> Iterator[DetectedKeyframe]:
        def detect_still(job: tuple[list[int], bytes, int]) -> Iterator[DetectedKeyframe]:
            numbers, jpeg, pixels = job
            first = self._detect(numbers[0], jpeg, pixels)
            return (replace(first, number=number) for number in numbers)

        times_s, shots = [one.time_s for one in self._keyframes], [one.shot for one in self._keyframes]
        recent: deque[DetectedKeyframe] = deque(maxlen=_ANCHORS_REMEMBERED)
        jobs = (
            (numbers, jpeg, self._pixels_after(recent, shots[numbers[0]]))
            for numbers, jpeg in _stills(self._read(choose_anchors(times_s, shots, self._settings)))
        )
        for anchor in chain.from_iterable(map_ahead(detect_still, jobs, self._workers, ahead=ANCHORS_AHEAD)):
            recent.append(anchor)
            yield anchor

    def _pixels_after(self, recent: Sequence[DetectedKeyframe], shot: int) -> int:
        """A video's close-ups go on from shot to shot, but only a shot's own anchors call for more pixels."""
        if shot in self._fleeting_shots:
            return self._settings.close_pixels
        own = [one for one in recent if self._keyframes[one.number].shot == shot]
        pixels = pixels_beside([one.detections for one in own or recent], self._settings)
        return pixels if own else min(pixels, self._settings.pixels)

    def _gaps(self) -> Iterator[_Gap]:
        start = None
        for end in self._anchors():
            start = start or end
            between = range(start.number + 1, end.number) if self._in_doubt(start, end) else ()
            yield _Gap(start, end, dict(self._read(between)))
            start = end

    def _fill(self, gap: _Gap) -> list[DetectedKeyframe]:
        """Detect in as many of a gap's keyframes as settle it, and return those with its end."""
        if not self._in_doubt(gap.start, gap.end):
            return [gap.end]
        number = (gap.start.number + gap.end.number) // 2
        pixels = pixels_beside([gap.start.detections, gap.end.detections], self._settings)
        middle = self._detect(number, gap.jpegs[number], pixels)
        return self._fill(_Gap(gap.start, middle, gap.jpegs)) + self._fill(_Gap(middle, gap.end, gap.jpegs))

    def _in_doubt(self, start: DetectedKeyframe, end: DetectedKeyframe) -> bool:
        if end.number <= start.number + 1:
            return False
        gap_s = self._keyframes[end.number].time_s - self._keyframes[start.number].time_s
        return needs_look_between(start.detections, end.detections, gap_s, self._settings)

    def _detect(self, number: int, jpeg: bytes, pixels: int) -> DetectedKeyframe:
        picture = restored(decode_picture(jpeg), self._keyframes[number].hue_rotation)
        encoding = self._detector.encode(picture, pixels)
        return DetectedKeyframe(number, picture, encoding, detect(self._detector, encoding))

    def _read(self, numbers: Sequence[int]) -> Iterator[tuple[int, bytes]]:
        jpegs = read_keyframes(self._blobs, [self._keyframes[number] for number in numbers])
        return zip(numbers, jpegs, strict=True)


def choose_anchors(times_s: Sequence[float], shots: Sequence[int], settings: DetectionSettings) -> list[int]:
    """Choose both ends of each shot, and as few keyframes between them as allowed, evenly spread.

    A brief shot has one anchor, in its middle.
    """
    times, anchors = np.asarray(times_s), []
    for members in np.split(np.arange(len(times)), np.flatnonzero(np.diff(shots)) + 1):
        if 0 < len(members) <= settings.anchor_stride and np.ptp(times[members]) < settings.brief_shot_s:
            anchors.append(int(members[(len(members) - 1) // 2]))
        elif len(members):
            steps = np.maximum(np.diff(times[members]) / ANCHOR_GAP_S, 1 / settings.anchor_stride)
            way = np.r_[0, steps.cumsum()]
            stops = np.linspace(0, way[-1], 1 + int(np.ceil(way[-1].round(6))))
            anchors += np.unique(np.interp(stops, way, members).round()).astype(int).tolist()
    return anchors


def _stills(keyframes: Iterable[tuple[int, bytes]]) -> Iterator[tuple[list[int], bytes]]:
    """Gather the numbers of each run of keyframes that show one picture, and give its first JPEG."""
    numbers, first, first_grey = list[int](), b"", np.empty(0)
    for number, jpeg in keyframes:
        grey = decode_grey(jpeg, shrunk=True)
        if grey.shape != first_grey.shape or cv2.norm(grey, first_grey, cv2.NORM_INF) > STILL_LEVELS:
            if numbers:
                yield numbers, first
            numbers, first, first_grey = [], jpeg, grey
        numbers.append(number)
    if numbers:
        yield numbers, first


def needs_look_between(
    first: Detections, second: Detections, gap_s: float, settings: DetectionSettings
) -> bool:
    """Tell whether two keyframes disagree too much for straight lines between their boxes."""
    excess = disagreement(first, second) - settings.max_disagreement
    if (largest := max(_largest(first), _largest(second))) >= CLOSE_SIZE:
        return gap_s > CLOSE_GAP_S and excess > CLOSE_ALLOWANCE
    return excess > (-FAR_STRICTNESS if _is_distant(largest) else 0)


def disagreement(first: Detections, second: Detections) -> float:
    """Average one minus each box's best IoU in the other keyframe. Large, sure boxes count most.

    Each keyframe's subject counts by itself too, or a still crowd behind it would hide how it moves.
    """
    overlaps = iou(first.boxes[:, None], second.boxes)
    misses = 1 - overlaps.max(1, initial=0), 1 - overlaps.max(0, initial=0)
    weights = np.concatenate([np.sqrt(area(one.boxes)) * one.scores**_SCORE_POWER for one in (first, second)])
    mean = float(weights @ np.concatenate(misses) / max(weights.sum(), 1e-9))
    return max(mean, *map(_subject_miss, (first, second), misses))


def _subject_miss(detections: Detections, misses: Array) -> float:
    """The subject is the largest sure box that reaches the middle. A distant view has none."""
    is_central = intersection(detections.boxes, _MIDDLE) > 0
    sizes = area(detections.boxes) * (detections.scores >= SURE_SCORE) * is_central
    return float(misses[sizes.argmax()]) if sizes.max(initial=0) >= FAR_SIZE else 0.0


def pixels_beside(neighbours: Sequence[Detections], settings: DetectionSettings) -> int:
    """Choose a resolution: high where the keyframes nearby show small things, and low for close-ups."""
    wanted = sorted(_pixels_for(one, settings) for one in neighbours) or [settings.pixels]
    return wanted[(len(wanted) - 1) // 2]


def _pixels_for(detections: Detections, settings: DetectionSettings) -> int:
    if (largest := _largest(detections)) >= CLOSE_SIZE:
        return settings.close_pixels
    tiny = detections.scores[area(detections.boxes) < TINY_SIZE].sum()
    return settings.far_pixels if _is_distant(largest) or tiny >= CROWD_COUNT else settings.pixels


def _is_distant(largest: float) -> bool:
    return 0 < largest < FAR_SIZE


def _largest(detections: Detections) -> float:
    """Return the share of the picture that the largest sure detection fills."""
    return float(area(detections.boxes)[detections.scores >= SURE_SCORE].max(initial=0))
