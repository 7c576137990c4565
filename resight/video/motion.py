"""Measures how fast things move against their own size, which is what makes them hard to track."""

import cv2
import numpy as np

from resight.video.picture import Pixels

NOISE_LEVELS = 10
"""Luma that may change in a pixel where nothing moves."""
MIN_AREA = 12
"""Thumbnail pixels. A smaller patch of change is nothing that a detector would find."""
SIZE_RANGE = (4.0, 40.0)
"""A patch's narrow side, in thumbnail pixels. A moving picture holds things smaller than itself."""


class MotionMeter:
    def __init__(self) -> None:
        self._flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._flow.setFinestScale(1)
        self._flow.setGradientDescentIterations(8)

    def travel(self, first: Pixels, second: Pixels) -> float:
        """How many of its own sizes the quickest thing moves between two grey thumbnails."""
        changed = cv2.threshold(cv2.absdiff(first, second), NOISE_LEVELS, 1, cv2.THRESH_BINARY)[1]
        if cv2.countNonZero(changed) < MIN_AREA:
            return 0.0
        # A plain thing changes only at its edges, which closing joins into one patch.
        changed = cv2.morphologyEx(changed, cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
        _, patches, statistics, _ = cv2.connectedComponentsWithStats(changed)
        *_, widths, heights, areas = statistics[1:].T
        flow = self._flow.calc(first, second, np.empty(0, np.float32))
        # A moving view breaks into patches that are no things, so its motion is counted apart.
        view = np.median(flow[::8, ::8], axis=(0, 1))
        own = cv2.magnitude(flow[..., 0] - view[0], flow[..., 1] - view[1])
        distances = np.bincount(patches.ravel(), own.ravel())[1:] / areas
        sizes = (areas / np.maximum(widths, heights)).clip(*SIZE_RANGE)
        return float((distances / sizes)[areas >= MIN_AREA].max(initial=0) + np.hypot(*view) / SIZE_RANGE[1])
