"""How much of the detector each keyframe gets."""

from collections.abc import Iterator, Sequence

from resight.detection.boxes import area
from resight.detection.detections import Detections
from resight.settings.vision import DetectionSettings

LAG = 4
"""A keyframe's effort follows from those at least this far before it, so that many can be in work."""
_MEMORY = 4


class Effort:
    """Spends pixels where even the largest object is small, and saves pixels and keyframes on close-ups."""

    def __init__(self, settings: DetectionSettings) -> None:
        self._settings = settings
        self._largest: list[float] = []

    def plan(self, times_s: Sequence[float], shots: Sequence[int]) -> Iterator[tuple[int, int]]:
        """Yield each keyframe to detect in, with its pixels. Read no more than `LAG` ahead of `observe`."""
        settings, planned, last_s = self._settings, 0, 0.0
        for number, time_s in enumerate(times_s):
            known = max(planned - LAG + 1, 0)
            recent = sorted(self._largest[max(known - _MEMORY, 0) : known])
            size = recent[len(recent) // 2] if recent else 0
            if size >= settings.close_size:
                mid_shot = 0 < number < len(shots) - 1 and shots[number - 1] == shots[number + 1]
                if mid_shot and time_s - last_s < settings.close_gap_s:
                    continue
                yield number, settings.close_pixels
            else:
                yield number, settings.far_pixels if 0 < size < settings.far_size else settings.pixels
            planned, last_s = planned + 1, time_s

    def observe(self, detections: Detections) -> None:
        sure = detections.boxes[detections.scores >= self._settings.sure_score]
        self._largest.append(float(area(sure).max(initial=0)))
