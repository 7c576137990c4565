"""Runs the detector on those of a video's stored keyframes that need it, on all cores."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

from resight.models.arrays import Picture
from resight.models.detector import Detector, Encoding
from resight.models.parallel import map_ahead
from resight.settings import Settings
from resight.storage.blobs import Blobs
from resight.storage.keyframes import read_keyframes
from resight.storage.vision_messages import decode_picture
from resight.v1.analysis_pb2 import Keyframe
from resight.vision.detection.detections import Detections
from resight.vision.detection.effort import choose_anchors, disagreement, pixels_beside
from resight.vision.detection.tifn import detect

ANCHORS_AHEAD = 3
"""An anchor's resolution follows from those this far before it, so results never depend on the cores."""
_ANCHORS_REMEMBERED = 3


@dataclass(frozen=True)
class Seen:
    number: int
    """The keyframe's, in its video."""
    picture: Picture
    encoding: Encoding
    detections: Detections
    """Without TIFN, which must wait for the keyframes before."""


@dataclass(frozen=True)
class _Gap:
    """What leads up to an anchor."""

    start: Seen
    end: Seen
    jpegs: dict[int, bytes]
    """The keyframes between, by number. They are read only if the ends disagree."""


class Detecting:
    """Iterates over what the detector saw of one video, in order of time."""

    def __init__(
        self, keyframes: Sequence[Keyframe], blobs: Blobs, detector: Detector, settings: Settings
    ) -> None:
        self._keyframes, self._blobs, self._detector = keyframes, blobs, detector
        self._settings, self._workers = settings.detection, settings.inference.workers

    def __iter__(self) -> Iterator[Seen]:
        return chain.from_iterable(
            map_ahead(self._fill, self._gaps(), self._workers, ahead=self._workers + 1)
        )

    def _anchors(self) -> Iterator[Seen]:
        times_s, shots = [one.time_s for one in self._keyframes], [one.shot for one in self._keyframes]
        recent: deque[Detections] = deque(maxlen=_ANCHORS_REMEMBERED)
        jobs = (
            (number, jpeg, pixels_beside(recent, self._settings))
            for number, jpeg in self._read(choose_anchors(times_s, shots, self._settings))
        )
        for anchor in map_ahead(lambda job: self._see(*job), jobs, self._workers, ahead=ANCHORS_AHEAD):
            recent.append(anchor.detections)
            yield anchor

    def _gaps(self) -> Iterator[_Gap]:
        start = None
        for end in self._anchors():
            start = start or end
            between = range(start.number + 1, end.number) if self._in_doubt(start, end) else ()
            yield _Gap(start, end, dict(self._read(between)))
            start = end

    def _fill(self, gap: _Gap) -> list[Seen]:
        """The keyframes that settle a gap, and its end."""
        if not self._in_doubt(gap.start, gap.end):
            return [gap.end]
        number = (gap.start.number + gap.end.number) // 2
        pixels = pixels_beside([gap.start.detections, gap.end.detections], self._settings)
        middle = self._see(number, gap.jpegs[number], pixels)
        return self._fill(_Gap(gap.start, middle, gap.jpegs)) + self._fill(_Gap(middle, gap.end, gap.jpegs))

    def _in_doubt(self, start: Seen, end: Seen) -> bool:
        limit = self._settings.max_disagreement
        return end.number > start.number + 1 and disagreement(start.detections, end.detections) > limit

    def _see(self, number: int, jpeg: bytes, pixels: int) -> Seen:
        picture = decode_picture(jpeg)
        encoding = self._detector.encode(picture, pixels)
        return Seen(number, picture, encoding, detect(self._detector, encoding, self._settings))

    def _read(self, numbers: Sequence[int]) -> Iterator[tuple[int, bytes]]:
        jpegs = read_keyframes(self._blobs, [self._keyframes[number] for number in numbers])
        return zip(numbers, jpegs, strict=True)
