"""How finely to look at each keyframe."""

from resight.detection.boxes import area
from resight.detection.detections import Detections
from resight.settings.vision import DetectionSettings

LAG = 4
"""A keyframe's resolution follows from those at least this far before it, so that many can be in work."""
_MEMORY = 4


class Resolution:
    """Spends pixels where even the largest object is small, and saves them on close-ups."""

    def __init__(self, settings: DetectionSettings) -> None:
        self._settings = settings
        self._largest: list[float] = []

    def observe(self, detections: Detections) -> None:
        sure = detections.boxes[detections.scores >= self._settings.sure_score]
        self._largest.append(float(area(sure).max(initial=0)))

    def pixels(self, keyframe: int) -> int:
        settings = self._settings
        known = max(keyframe - LAG + 1, 0)
        recent = sorted(self._largest[max(known - _MEMORY, 0) : known])
        size = recent[len(recent) // 2] if recent else 0
        if size >= settings.close_size:
            return settings.close_pixels
        return settings.far_pixels if 0 < size < settings.far_size else settings.pixels
