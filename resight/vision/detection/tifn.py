"""The Temporal Information Fusion Network (Qiu et al. 2021, section 3.1).

What earlier keyframes showed becomes three maps of where to look in this one. The paper runs a
detection head on each and merges the boxes. Here their maximum steers one pass of the decoder.
"""

from collections import deque
from collections.abc import Sequence

import cv2
import numpy as np

from resight.models.arrays import Array, Map, beside, on_host
from resight.models.detector import Detector, Encoding
from resight.settings.vision import DetectionSettings
from resight.vision.detection.boxes import clipped
from resight.vision.detection.cells import pool_cells, unit
from resight.vision.detection.detections import Detections, select
from resight.vision.detection.global_set import Crop, GlobalSet

_STAGE = 3
_PARTS = 3
"""A crop is pooled to this many cells each way, so a large object costs no more than a small one."""


def detect(
    detector: Detector, encoding: Encoding, settings: DetectionSettings, attention: Array | None = None
) -> Detections:
    """Without a map of attention, the detector looks everywhere alike."""
    probabilities, boxes = detector.decode(
        encoding, np.ones(encoding.grid) if attention is None else attention
    )
    return select(probabilities, clipped(boxes), settings)


class Tifn:
    """Detects in one video's keyframes, in order."""

    def __init__(self, detector: Detector, settings: DetectionSettings) -> None:
        self._detector, self._settings, self._tifn = detector, settings, settings.tifn
        self._recent: deque[list[Crop]] = deque(maxlen=settings.tifn.recent_keyframes)
        self._global_set = GlobalSet(settings.tifn)

    def start_shot(self) -> None:
        """The local maps do not reach across a transition. The global one does."""
        self._recent.clear()

    def detect(self, encoding: Encoding) -> Detections:
        detections = detect(self._detector, encoding, self._settings, self.attention(encoding))
        self._remember(encoding.maps[_STAGE], detections)
        return detections

    def attention(self, encoding: Encoding) -> Array:
        """Weights over the decoder's grid, from the floor where nothing is expected up to one."""
        tifn, shape = self._tifn, encoding.maps[_STAGE].shape[:2]
        maps = [np.zeros(shape, np.float32)]
        if tifn.local_semantic and self._recent:  # Equation 1
            maps.append(np.mean([self._correlate(crops, encoding) for crops in self._recent], axis=0))
        if tifn.local_location and self._recent:  # Equation 2
            maps.append(
                np.mean([hanning(crops, shape, tifn.window_threshold) for crops in self._recent], axis=0)
            )
        if tifn.global_semantic:  # Equation 3
            maps.append(self._correlate(self._global_set.crops, encoding))
        fused = cv2.resize(np.max(maps, axis=0), encoding.grid[::-1], interpolation=cv2.INTER_AREA)
        return np.asarray(tifn.floor + (1 - tifn.floor) * fused)

    def _correlate(self, crops: Sequence[Crop], encoding: Encoding) -> Array:
        return correlation(crops, encoding.maps[_STAGE], *self._tifn.correlation_range)

    def _remember(self, feature_map: Map, detections: Detections) -> None:
        count = min(int((detections.scores >= self._tifn.crop_score).sum()), self._tifn.crops_a_keyframe)
        cells = pool_cells(feature_map, detections.boxes[:count], _PARTS, _PARTS)
        crops = [
            Crop(*parts) for parts in zip(cells, detections.boxes, detections.scores.tolist(), strict=False)
        ]
        self._recent.append(crops)
        if self._tifn.global_semantic:
            for crop in crops:
                self._global_set.add(crop)


def correlation(crops: Sequence[Crop], feature_map: Map, low: float, high: float) -> Array:
    """The clipped sum of the crops' cross-correlations with a map.

    A peak marks an object's centre, but the decoder finds a box by its edges, so each peak is widened
    to its crop's size.
    """
    rows, columns, channels = feature_map.shape
    total = np.zeros((rows, columns), np.float32)
    if not crops:
        return total
    cells = unit(feature_map).reshape(-1, channels).T
    offsets = (np.indices((_PARTS, _PARTS)).reshape(2, -1).T + 0.5) / _PARTS - 0.5
    for crop in crops:
        size = crop.box[[3, 2]] * (rows, columns)
        responses = on_host(beside(cells, crop.cells) @ cells).reshape(-1, rows, columns)
        shifts = np.rint(offsets * size).astype(int)
        down = (np.arange(rows) + shifts[:, :1]).clip(0, rows - 1)
        across = (np.arange(columns) + shifts[:, 1:]).clip(0, columns - 1)
        response = responses[np.arange(len(shifts))[:, None, None], down[:, :, None], across[:, None]].mean(0)
        peak = ((response - low) / (high - low)).clip(0, 1)
        total += cv2.dilate(peak, np.ones(size.astype(int) | 1, np.uint8))
    return total.clip(0, 1)


def hanning(crops: Sequence[Crop], shape: Sequence[int], threshold: float) -> Array:
    """Hanning windows twice the size of each box, cut off flat at the threshold."""
    total = np.zeros(shape, np.float32)
    for crop in crops:
        sizes = np.maximum(crop.box[[3, 2]], 1 / np.array(shape))
        centres = crop.box[[1, 0]] + crop.box[[3, 2]] / 2
        down, across = (
            np.cos(np.pi / 2 * (((np.arange(count) + 0.5) / count - centre) / size).clip(-1, 1)) ** 2
            for count, centre, size in zip(shape, centres, sizes, strict=True)
        )
        total += np.minimum(np.outer(down, across) / threshold, 1)
    return total.clip(0, 1)
