"""Gives each clean sample its shot, holding only a few seconds of video at a time."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import numpy as np

from resight.video.samples import Sample
from resight.video.transitions import SIDE_S, find_transitions

if TYPE_CHECKING:
    from resight.settings.video import ShotSettings

STRIDE_S = 5.0
"""Video that one search settles. Longer repeats less work and holds more frames."""


class ShotFinder:
    """Cuts one run of frames into shots."""

    def __init__(self, settings: ShotSettings) -> None:
        self._settings = settings
        self.starts_s: list[float] = []
        """Of the shots so far."""
        self._settled_s = -1.0

    def label(self, samples: Iterable[Sample]) -> Iterator[tuple[int, Sample]]:
        """Yield the samples outside transitions and flashes, with their shots' numbers. Each shot has one."""
        margin_s = self._settings.max_transition_s + self._settings.max_blank_s
        window: list[Sample] = []
        for sample in samples:
            if not self.starts_s:
                self.starts_s.append(sample.time_s)
                self._settled_s = sample.time_s - 1
            window.append(sample)
            if sample.time_s > self._settled_s + STRIDE_S + margin_s:
                yield from self._settle(window, sample.time_s - margin_s)
                context_s = self._settled_s - self._settings.max_blank_s - SIDE_S
                window = [held for held in window if held.time_s >= context_s]
        yield from self._settle(window, float("inf"))

    def _settle(self, window: list[Sample], until_s: float) -> Iterator[tuple[int, Sample]]:
        times_s = np.array([sample.time_s for sample in window])
        spans, clean = find_transitions(times_s, np.stack([sample.yuv for sample in window]), self._settings)
        starts_s = {
            after: float(times_s[before + 1] + times_s[after]) / 2
            for before, after in spans
            if after < len(window)
        }
        for index, sample in enumerate(window):
            if sample.time_s <= self._settled_s or not clean[index]:
                continue
            if index in starts_s and self.starts_s[0] <= self._settled_s < starts_s[index]:
                self.starts_s.append(round(starts_s[index], 6))
            self._settled_s = sample.time_s
            yield len(self.starts_s) - 1, sample
            if sample.time_s >= until_s:
                return
