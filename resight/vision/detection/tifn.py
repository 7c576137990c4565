"""The Temporal Information Fusion Network (Qiu et al. 2021, section 3.1).

What earlier keyframes showed becomes three maps of where to look in this one. The paper runs a
detection head on each and merges the boxes. Here their maximum steers one pass of the decoder.
"""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from resight.models.arrays import Array, Map, beside, on_host, unit
from resight.models.detector import Detector, Encoding
from resight.settings.vision import DetectionSettings, TifnSettings
from resight.vision.detection.boxes import pool_cells
from resight.vision.detection.detections import Detections, detect

_STAGE = 3
_PARTS = 3
"""A crop is pooled to this many cells each way, so a large object costs no more than a small one."""


@dataclass(frozen=True)
class FeatureCrop:
    """A detection's part of a feature map."""

    cells: Array
    box: Array
    score: float


class Tifn:
    """Detects in one video's keyframes, in order."""

    def __init__(self, detector: Detector, settings: DetectionSettings) -> None:
        self._detector, self._settings, self._tifn = detector, settings, settings.tifn
        self._recent: deque[list[FeatureCrop]] = deque(maxlen=settings.tifn.recent_keyframes)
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

    def _correlate(self, crops: Sequence[FeatureCrop], encoding: Encoding) -> Array:
        return correlation(crops, encoding.maps[_STAGE], *self._tifn.correlation_range)

    def _remember(self, feature_map: Map, detections: Detections) -> None:
        count = min(int((detections.scores >= self._tifn.crop_score).sum()), self._tifn.crops_a_keyframe)
        cells = pool_cells(feature_map, detections.boxes[:count], _PARTS, _PARTS)
        crops = [
            FeatureCrop(*parts)
            for parts in zip(cells, detections.boxes, detections.scores.tolist(), strict=False)
        ]
        self._recent.append(crops)
        if self._tifn.global_semantic:
            for crop in crops:
                self._global_set.add(crop)


def correlation(crops: Sequence[FeatureCrop], feature_map: Map, low: float, high: float) -> Array:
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


def hanning(crops: Sequence[FeatureCrop], shape: Sequence[int], threshold: float) -> Array:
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


@dataclass(eq=False)
class _PoolEntry:
    crop: FeatureCrop
    frequency: int = 1


class GlobalSet:
    """The candidate pool C, and the global set G that its frequent members enter."""

    def __init__(self, settings: TifnSettings) -> None:
        self._settings = settings
        self._pool: list[_PoolEntry] = []
        self._members: list[_PoolEntry] = []

    @property
    def crops(self) -> list[FeatureCrop]:
        return [member.crop for member in self._members]

    def add(self, crop: FeatureCrop) -> None:
        candidate = self._match(crop)
        if candidate is None:
            _admit(_PoolEntry(crop), self._pool, self._settings.pool_size)
            return
        candidate.frequency += 1
        if crop.score > candidate.crop.score:
            candidate.crop = crop
        if candidate.frequency > self._settings.global_frequency and candidate not in self._members:
            _admit(candidate, self._members, self._settings.global_size, must_be_more_frequent=True)

    def _match(self, crop: FeatureCrop) -> _PoolEntry | None:
        similarities = [np.vdot(known.crop.cells, crop.cells) / len(crop.cells) for known in self._pool]
        if max(similarities, default=-1) < self._settings.pool_similarity:
            return None
        return self._pool[int(np.argmax(similarities))]


def _admit(new: _PoolEntry, group: list[_PoolEntry], size: int, must_be_more_frequent: bool = False) -> None:
    if len(group) < size:
        group.append(new)
        return
    weakest = min(group, key=lambda candidate: candidate.crop.score)
    if new.crop.score > weakest.crop.score and (
        new.frequency > weakest.frequency or not must_be_more_frequent
    ):
        group[group.index(weakest)] = new
