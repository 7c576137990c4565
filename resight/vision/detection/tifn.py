"""The Temporal Information Fusion Network (Qiu et al. 2021, section 3.1).

What earlier keyframes showed becomes three maps of where to look in this one:

    (1) local semantic  = mean over recent keyframes of clip(sum over their crops of xcorr(crop, map))
    (2) local location  = mean over recent keyframes of clip(sum over their crops of hanning(box))
    (3) global semantic = clip(sum over the crops of the global set of xcorr(crop, map))

`Tifn.attention` computes them. The paper runs a detection head on each and merges the boxes. Here their
maximum steers one pass of the decoder.
"""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from resight.models.arrays import Array, Map, beside, on_host, unit
from resight.models.detector import Detector, Encoding
from resight.settings.vision import TifnSettings
from resight.vision.detection.boxes import pool_cells
from resight.vision.detection.detections import Detections, detect

RECENT_KEYFRAMES = 2
"""The local maps average over this many earlier keyframes: the paper's tau."""
WINDOW_THRESHOLD = 0.25
"""A Hanning window is cut off flat at this height: the paper's lambda."""
GLOBAL_SIZE = 8
"""The global set holds this many objects: the paper's alpha 1."""
POOL_SIZE = 24
"""The candidate pool holds this many objects: the paper's alpha 2."""
GLOBAL_FREQUENCY = 2
"""An object enters the global set once it was seen more often than this: the paper's gamma."""
POOL_SIMILARITY = 0.6
"""From this similarity two crops count as one object."""
ATTENTION_FLOOR = 0.3
"""The rest of the picture keeps this much attention. Lower holds known objects, and misses new ones."""
CORRELATION_RANGE = (0.15, 0.35)
"""These correlations map to no attention and to full attention."""
MIN_CROP_SCORE = 0.8
"""From this score a detection is remembered. Lower lets a mistake feed itself."""
MAX_CROPS = 12
"""At most this many detections of a keyframe are remembered, which bounds the cost in a crowd."""

_STAGE = 3
"""TIFN works on the map of this stage of the backbone."""
_PARTS = 3
"""A crop is pooled to this many cells each way, so a large object costs no more than a small one."""


@dataclass(frozen=True)
class FeatureCrop:
    """This is the part of a feature map under one detection."""

    cells: Array
    box: Array
    score: float


class Tifn:
    """Detects in one video's keyframes, in order."""

    def __init__(self, detector: Detector, settings: TifnSettings) -> None:
        self._detector, self._settings = detector, settings
        self._recent: deque[list[FeatureCrop]] = deque(maxlen=RECENT_KEYFRAMES)
        self._global_set = GlobalSet()

    def start_shot(self) -> None:
        """The local maps do not reach across a transition. The global one does."""
        self._recent.clear()

    def detect(self, encoding: Encoding) -> Detections:
        detections = detect(self._detector, encoding, self.attention(encoding))
        self._remember(encoding.maps[_STAGE], detections)
        return detections

    def attention(self, encoding: Encoding) -> Array:
        """Fuse equations 1 to 3 into weights over the decoder's grid, from the floor up to one."""
        settings, feature_map = self._settings, encoding.maps[_STAGE]
        shape = feature_map.shape[:2]
        maps = [np.zeros(shape, np.float32)]
        if settings.local_semantic and self._recent:  # Equation 1
            maps.append(np.mean([correlation(crops, feature_map) for crops in self._recent], axis=0))
        if settings.local_location and self._recent:  # Equation 2
            maps.append(np.mean([hanning(crops, shape) for crops in self._recent], axis=0))
        if settings.global_semantic:  # Equation 3
            maps.append(correlation(self._global_set.crops, feature_map))
        fused = cv2.resize(np.max(maps, axis=0), encoding.grid[::-1], interpolation=cv2.INTER_AREA)
        return np.asarray(ATTENTION_FLOOR + (1 - ATTENTION_FLOOR) * fused)

    def _remember(self, feature_map: Map, detections: Detections) -> None:
        count = min(int((detections.scores >= MIN_CROP_SCORE).sum()), MAX_CROPS)
        cells = pool_cells(feature_map, detections.boxes[:count], _PARTS, _PARTS)
        crops = [
            FeatureCrop(*parts)
            for parts in zip(cells, detections.boxes, detections.scores.tolist(), strict=False)
        ]
        self._recent.append(crops)
        if self._settings.global_semantic:
            for crop in crops:
                self._global_set.add(crop)


def correlation(crops: Sequence[FeatureCrop], feature_map: Map) -> Array:
    """Return the clipped sum of the crops' cross-correlations with a map, as equations 1 and 3 use it.

    A peak marks an object's centre, but the decoder finds a box by its edges, so each peak is widened
    to its crop's size.
    """
    rows, columns, channels = feature_map.shape
    total = np.zeros((rows, columns), np.float32)
    if not crops:
        return total
    low, high = CORRELATION_RANGE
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


def hanning(crops: Sequence[FeatureCrop], shape: Sequence[int]) -> Array:
    """Return the clipped sum of flat-topped Hanning windows twice the size of each box, for equation 2."""
    total = np.zeros(shape, np.float32)
    for crop in crops:
        sizes = np.maximum(crop.box[[3, 2]], 1 / np.array(shape))
        centres = crop.box[[1, 0]] + crop.box[[3, 2]] / 2
        down, across = (
            np.cos(np.pi / 2 * (((np.arange(count) + 0.5) / count - centre) / size).clip(-1, 1)) ** 2
            for count, centre, size in zip(shape, centres, sizes, strict=True)
        )
        total += np.minimum(np.outer(down, across) / WINDOW_THRESHOLD, 1)
    return total.clip(0, 1)


@dataclass(eq=False)
class _PoolEntry:
    crop: FeatureCrop
    frequency: int = 1


class GlobalSet:
    """Remembers a video's objects in the candidate pool C. Its frequent members enter the global set G."""

    def __init__(
        self, size: int = GLOBAL_SIZE, pool_size: int = POOL_SIZE, frequency: int = GLOBAL_FREQUENCY
    ) -> None:
        self._size, self._pool_size, self._frequency = size, pool_size, frequency
        self._pool: list[_PoolEntry] = []
        self._members: list[_PoolEntry] = []

    @property
    def crops(self) -> list[FeatureCrop]:
        return [member.crop for member in self._members]

    def add(self, crop: FeatureCrop) -> None:
        candidate = self._match(crop)
        if candidate is None:
            _admit(_PoolEntry(crop), self._pool, self._pool_size)
            return
        candidate.frequency += 1
        if crop.score > candidate.crop.score:
            candidate.crop = crop
        if candidate.frequency > self._frequency and candidate not in self._members:
            _admit(candidate, self._members, self._size, must_be_more_frequent=True)

    def _match(self, crop: FeatureCrop) -> _PoolEntry | None:
        similarities = [np.vdot(known.crop.cells, crop.cells) / len(crop.cells) for known in self._pool]
        if max(similarities, default=-1) < POOL_SIMILARITY:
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
