"""Keeps a long, busy video's keyframes within a steady number of bytes a second."""

from __future__ import annotations

from typing import TYPE_CHECKING

import cv2

from resight.video.picture import Frame

if TYPE_CHECKING:
    from resight.settings.video import KeyframeSettings

AMPLE = 0.9
"""While this share of the reserve is left, as in most short videos, nothing is spared."""


class Allowance:
    """A reserve that keyframes draw on and time refills. Quality falls with it, and then their number."""

    def __init__(self, settings: KeyframeSettings) -> None:
        self._settings = settings
        self._full_at_s = 0.0

    def left(self, time_s: float) -> float:
        """The share of the reserve that is left, which is below zero in debt."""
        owed = max(self._full_at_s - time_s, 0) * self._settings.bytes_a_second
        return 1 - owed / self._settings.reserve_bytes

    def jpeg(self, frame: Frame) -> bytes:
        settings = self._settings
        worst, best = settings.jpeg_qualities
        ease = min(max(self.left(frame.time_s) / AMPLE, 0), 1)
        quality = round(worst + (best - worst) * ease**2)
        options = [cv2.IMWRITE_JPEG_QUALITY, quality, cv2.IMWRITE_JPEG_OPTIMIZE, 1]
        jpeg = cv2.imencode(".jpg", frame.bgr(settings.long_side), options)[1].tobytes()
        self._full_at_s = max(self._full_at_s, frame.time_s) + len(jpeg) / settings.bytes_a_second
        return jpeg
