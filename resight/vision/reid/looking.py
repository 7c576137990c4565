"""Makes a look from an object's box in a picture."""

import cv2
import numpy as np

from resight.models.arrays import Array, Picture
from resight.models.embedder import Embedder
from resight.settings.reid import LookSettings
from resight.settings.search import FeatureSettings
from resight.vision.detection.boxes import area, clipped, crop
from resight.vision.detection.cells import unit
from resight.vision.local_features.features import Features, extract
from resight.vision.reid.foreground import foreground
from resight.vision.reid.kinds import Kind
from resight.vision.reid.looks import Look

_COLOUR_SIDE = 64
_COLOUR_AXES = ((20, 235, 4), (80, 176, 9), (80, 176, 9))
"""Lowest value, highest value and bins, for lightness and the two axes of hue."""
_FILLS = 0.9
"""The share of its crop from which a box has no background around it."""
_POINTS_SIDE = 480
"""Small print is what tells packages apart, so an object's points are sought at full size."""
_ON_OBJECT = 0.25
"""The foreground weight from which a point belongs to the object."""


def look_at(
    picture: Picture, box: Array, kind: Kind, embedder: Embedder, settings: LookSettings, points: bool
) -> Look:
    around = clipped(np.r_[box[:2] - settings.margin * box[2:], box[2:] * (1 + 2 * settings.margin)])
    pixels = crop(picture, around)
    is_standing = kind == "person" and pixels.shape[1] < settings.standing_aspect * pixels.shape[0]
    tokens = embedder(pixels, settings.standing_aspect if is_standing else 1)
    cells = unit(tokens.cells)
    within = np.r_[box[:2] - around[:2], box[2:]] / np.tile(around[2:], 2)
    weights = extent = foreground(cells, within)
    if kind in ("thing", "scene") and area(within) > _FILLS:
        # The picture's own rim is then the background, which leaves whatever stands out from it.
        weights = foreground(cells, np.repeat([settings.margin, 1 - 2 * settings.margin], 2))
    rows = (cells * weights[..., None]).sum(1)
    colours = _colours_by_row(pixels, weights)
    parts = (unit(tokens.summary), unit(rows.sum(0)), unit(np.sqrt(colours.sum(0))))

    if kind == "person":
        stripes = [
            unit(_in_stripes(rows, settings.stripes)),
            unit(np.sqrt(_in_stripes(colours, settings.stripes))),
        ]
        return Look(parts, stripes=unit(np.hstack(stripes)))
    if points and settings.points and kind != "animal":
        return Look(parts, points=_points_on_object(pixels, extent, settings.points))
    return Look(parts)


def _in_stripes(rows: Array, count: int) -> Array:
    return np.array([stripe.sum(0) for stripe in np.array_split(rows, count)])


def _colours_by_row(pixels: Picture, weights: Array) -> Array:
    """A histogram of the foreground for each row of cells. A pixel is shared between its nearest bins."""
    size = (_COLOUR_SIDE, _COLOUR_SIDE // len(weights) * len(weights))
    values = cv2.cvtColor(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA), cv2.COLOR_BGR2YCrCb)
    light, red, blue = (
        _shares(channel.reshape(len(weights), -1), *axis)
        for channel, axis in zip(cv2.split(values), _COLOUR_AXES, strict=True)
    )
    light *= cv2.resize(weights, size).reshape(len(weights), -1, 1) ** 2
    light_and_red = (light[..., None] * red[..., None, :]).reshape(*light.shape[:2], -1)
    return np.asarray((light_and_red.swapaxes(1, 2) @ blue).reshape(len(weights), -1))


def _shares(values: Array, low: int, high: int, bins: int) -> Array:
    places = ((values.astype(np.float32) - low) / (high - low)).clip(0, 1) * (bins - 1)
    return np.asarray((1 - np.abs(places[..., None] - np.arange(bins, dtype=np.float32))).clip(0))


def _points_on_object(pixels: Picture, weights: Array, most: int) -> Features:
    found = extract(pixels, FeatureSettings(max_points=2 * most, sampled_side=_POINTS_SIDE))
    places = (found.points[:, 1::-1] / (found.height, found.width) * weights.shape).astype(int)
    rows, columns = places.clip(0, np.array(weights.shape) - 1).T
    return found.select(np.flatnonzero(weights[rows, columns] > _ON_OBJECT)[:most])
