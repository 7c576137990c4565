"""Runs the detector, in two steps with room for TIFN between them."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from resight.models.arrays import Array, Map, Picture, on_host
from resight.models.recipe import Recipe
from resight.models.runtime import load
from resight.settings.vision import DetectionSettings, InferenceSettings

STRIDE = 32
MAP_CHANNELS = 128
STAGES = (2, 3, 4)
_WIDEST_ASPECT = 4


@dataclass(frozen=True)
class Encoding:
    """An encoding is all that the backbone's one pass over a keyframe gives."""

    maps: dict[int, Map]
    """Each stage of the backbone has a map of rows × columns × channels, less the keyframe's mean."""
    state: tuple[Map, ...]

    @property
    def grid(self) -> tuple[int, int]:
        """An attention map has this many rows and columns."""
        rows, columns, _ = self.maps[STAGES[-1]].shape
        return rows, columns


def detector_recipe(settings: DetectionSettings, inference: InferenceSettings) -> Recipe:
    return Recipe("detector", settings.model, inference.precision)


class Detector:
    def __init__(self, settings: DetectionSettings, inference: InferenceSettings) -> None:
        parts, description = load(detector_recipe(settings, inference), inference)
        self._encoder, self._decoder = parts["encoder"], parts["decoder"]
        self._fixed_size = description.fixed_size
        self.labels = description.labels

    def encode(self, picture: Picture, pixels: int) -> Encoding:
        """Run the backbone, which is the costly step. Several keyframes can be encoded at once."""
        size = self._fixed_size or _input_size(picture.shape[1] / picture.shape[0], pixels)
        outputs = self._encoder(resized(picture, size)[None])
        maps = {stage: cells[0] for stage, cells in zip(STAGES, outputs, strict=False)}
        for cells in maps.values():
            cells -= cells[::2, ::2].mean((0, 1))
        return Encoding(maps, outputs[len(STAGES) :])

    def decode(self, encoding: Encoding, attention: Array) -> tuple[Array, Array]:
        """Return every candidate's class probabilities and unclipped box, given positive attention."""
        bias = np.log(attention, dtype=np.float32).reshape(1, -1)
        probabilities, boxes = map(on_host, self._decoder(bias, *encoding.state))
        centres, sizes = boxes[0, :, :2], boxes[0, :, 2:]
        return probabilities[0], np.hstack([centres - sizes / 2, sizes])


def resized(picture: Picture, size: tuple[int, int]) -> Picture:
    """Area sampling is slow, and needed only where linear sampling would skip pixels."""
    skips = picture.shape[1] > 1.5 * size[0] or picture.shape[0] > 1.5 * size[1]
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA if skips else cv2.INTER_LINEAR)


def _input_size(aspect: float, pixels: int) -> tuple[int, int]:
    aspect = min(max(aspect, 1 / _WIDEST_ASPECT), _WIDEST_ASPECT)
    columns, rows = (round(math.sqrt(pixels * ratio) / STRIDE) for ratio in (aspect, 1 / aspect))
    return columns * STRIDE, rows * STRIDE
