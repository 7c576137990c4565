"""The filters through which two aligned pictures are compared."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike

from resight.models.arrays import Array

WINDOW = 9
"""Pixels within which a stroke meets its surroundings."""


@dataclass(frozen=True, slots=True)
class FineDetail:
    picture: Array
    detail: Array
    power: Array
    """The mean square of the detail, in the window around each pixel."""


def quantiles(values: Array, shares: ArrayLike) -> Array:
    """Do as `np.quantile` does, several times as fast: sorting is vectorised, and its selection is not."""
    places, ordered = np.multiply(shares, len(values) - 1), np.sort(values)
    below, above = ordered[np.floor(places).astype(int)], ordered[np.ceil(places).astype(int)]
    return np.asarray(below + places % 1 * (above - below))


def fine_detail(picture: Array) -> FineDetail:
    detail = detail_of(picture, 2)
    return FineDetail(picture, detail, local_mean(detail**2, WINDOW))


def correlate(first: FineDetail, second: FineDetail) -> Array:
    """Correlate two pictures' fine detail, in the window around each pixel."""
    powers = first.power * second.power
    return np.asarray(local_mean(first.detail * second.detail, WINDOW) / np.sqrt(powers.clip(1e-3)))


def slopes_of(grey: Array) -> Array:
    return np.asarray(cv2.Sobel(grey, -1, 1, 0, scale=1 / 8) + 1j * cv2.Sobel(grey, -1, 0, 1, scale=1 / 8))


def detail_of(grey: Array, sigma: float) -> Array:
    return np.asarray(grey - blurred(grey, sigma))


def blurred(grey: Array, sigma: float) -> Array:
    return cv2.GaussianBlur(grey.astype(np.float32, copy=False), (0, 0), sigma)


def local_mean(values: Array, window: int) -> Array:
    return cv2.blur(values.astype(np.float32, copy=False), (window, window))


def resized(picture: Array, factor: float) -> Array:
    size = [max(round(side * factor), 1) for side in picture.shape[::-1]]
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA)


def square(side: int) -> Array:
    return np.ones((side, side), np.uint8)
