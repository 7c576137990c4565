"""Extracts an object's appearance features from one view of it, and chooses the views to index."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import cv2
import numpy as np

from resight.models.arrays import Array, Picture, unit
from resight.models.heads import Heads
from resight.settings.reid import AppearanceSettings, ViewSettings
from resight.settings.search import FeatureSettings
from resight.vision.detection.boxes import area, clipped, crop
from resight.vision.local_features.features import LocalFeatures, extract
from resight.vision.reid.kinds import Kind
from resight.vision.reid.person_head import PersonHead, head_of

if TYPE_CHECKING:  # what only compares features must not load OpenVINO
    from resight.models.embedder import Embedder

INDEX_WEIGHTS = (1, 2, 1)
"""The parts have these weights in the index, which only proposes candidates."""
DISTINCT_SIMILARITY = 0.88
"""A view is indexed only if it is less similar than this to those that are."""


_COLOUR_SIDE = 64
_COLOUR_AXES = ((20, 235, 4), (80, 176, 9), (80, 176, 9))
"""Lightness and the two axes of hue each have a lowest value, a highest value and a number of bins."""
_FILLS = 0.9
"""A box that fills this share of its crop has no background around it."""
_POINTS_SIDE = 480
"""Small print is what tells packages apart, so an object's points are sought at full size."""
_ON_OBJECT = 0.25
"""From this foreground weight a point belongs to the object."""

_WALK_TEMPERATURE = 0.12
"""This scales the cosine between cells. Lower follows fine similarities, and leaves more background in."""
_WALK_STEPS = 6
_CENTRE_SPREAD = 0.6


@dataclass(frozen=True)
class AppearanceFeatures:
    parts: Sequence[Array]
    """These unit vectors are the embedder's summary, its mean cell on the foreground, and the colours."""
    stripes: Array | None = None
    """A person has a unit vector for each horizontal stripe of the body, as PCB cuts it."""
    points: LocalFeatures | None = None
    """A thing or a scene keeps its shape, and so has local features."""
    is_animal: bool = False

    @cached_property
    def head(self) -> PersonHead | None:
        """A stripe begins with its pooled cells, which are as many as those of the whole foreground."""
        return None if self.stripes is None else head_of(self.stripes[:, : len(self.parts[1])])

    def through(self, heads: Heads) -> "AppearanceFeatures":
        """Project the features through the trained heads. The colours have no head."""
        parts, stripes = list(self.parts), self.stripes
        for number, matrix in enumerate(heads.get("parts", ())):
            parts[number] = unit(parts[number] @ matrix)
        if stripes is not None and "stripes" in heads:
            stripes = unit((stripes[:, None] @ heads["stripes"])[:, 0])
        return replace(self, parts=parts, stripes=stripes)

    def vector(self, weights: Sequence[float]) -> Array:
        """Join the parts in one unit vector, whose cosine with another is the weighted mean of the parts'."""
        return unit(
            np.concatenate([part * weight**0.5 for part, weight in zip(self.parts, weights, strict=False)])
        )


def extract_appearance(
    picture: Picture, box: Array, kind: Kind, embedder: "Embedder", settings: AppearanceSettings, points: bool
) -> AppearanceFeatures:
    around = clipped(np.r_[box[:2] - settings.margin * box[2:], box[2:] * (1 + 2 * settings.margin)])
    pixels = crop(picture, around)
    is_standing = kind == "person" and pixels.shape[1] < settings.standing_aspect * pixels.shape[0]
    output = embedder(pixels, settings.standing_aspect if is_standing else 1)
    cells = unit(output.cells)
    within = np.r_[box[:2] - around[:2], box[2:]] / np.tile(around[2:], 2)
    weights = extent = foreground(cells, within)
    if kind in ("thing", "scene") and area(within) > _FILLS:
        # The picture's own rim is then the background, which leaves whatever stands out from it.
        weights = foreground(cells, np.repeat([settings.margin, 1 - 2 * settings.margin], 2))
    rows = (cells * weights[..., None]).sum(1)
    colours = _colours_by_row(pixels, weights)
    parts = (unit(output.summary), unit(rows.sum(0)), unit(np.sqrt(colours.sum(0))))

    if kind == "person":
        stripes = [
            unit(_in_stripes(rows, settings.stripes)),
            unit(np.sqrt(_in_stripes(colours, settings.stripes))),
        ]
        return AppearanceFeatures(parts, stripes=unit(np.hstack(stripes)))
    if points and settings.points and kind != "animal":
        return AppearanceFeatures(parts, points=_points_on_object(pixels, extent, settings.points))
    return AppearanceFeatures(parts, is_animal=kind == "animal")


def mean_appearance(views: Sequence[AppearanceFeatures]) -> AppearanceFeatures:
    """Points cannot be averaged, so those of the first view that has any stand for all."""
    stripes = [view.stripes for view in views if view.stripes is not None]
    return AppearanceFeatures(
        [unit(np.mean(part, axis=0)) for part in zip(*(view.parts for view in views), strict=True)],
        unit(np.mean(stripes, axis=0)) if stripes else None,
        next((view.points for view in views if view.points), None),
        2 * sum(view.is_animal for view in views) > len(views),
    )


def views_to_index(views: Sequence[AppearanceFeatures], settings: ViewSettings) -> list[AppearanceFeatures]:
    """Keep an object's mean, then the views least like any kept so far, such as its front and its back."""
    kept = [mean_appearance(views)]
    vectors = np.array([view.vector(INDEX_WEIGHTS) for view in views])
    similarities = vectors @ kept[0].vector(INDEX_WEIGHTS)
    while len(kept) < settings.per_object and similarities.min() < DISTINCT_SIMILARITY:
        farthest = int(similarities.argmin())
        kept.append(AppearanceFeatures(views[farthest].parts, views[farthest].stripes))
        similarities = np.maximum(similarities, vectors @ vectors[farthest])
    return kept


def foreground(cells: Array, box: Array) -> Array:
    """Weigh each unit cell of a crop, up to one, by how surely it shows the object in `box`.

    What lies around the box is background. A walk from each cell to cells like it soon ends there if
    it began on background, and stays on the object if it began on the object.
    """
    rows, columns, _ = cells.shape
    centres = (np.indices((rows, columns)).reshape(2, -1).T[:, ::-1] + 0.5) / (columns, rows)
    offsets = 2 * (centres - box[:2]) / box[2:] - 1
    inside = (np.abs(offsets) <= 1).all(1)
    centrality = np.exp(-(offsets**2).sum(1) / (2 * _CENTRE_SPREAD**2))
    if (~inside).sum() < columns // 2 or not inside.any():
        return np.asarray(centrality.reshape(rows, columns), np.float32)

    flat = cells.reshape(rows * columns, -1)
    steps = np.exp((flat @ flat.T - 1) / _WALK_TEMPERATURE)
    np.fill_diagonal(steps, 0)
    steps /= steps.sum(1, keepdims=True)
    survival = inside.astype(np.float32)
    for _ in range(_WALK_STEPS):
        survival = inside * (steps @ survival)
        survival /= survival.max()
    return np.asarray((survival**2 * np.sqrt(centrality)).reshape(rows, columns), np.float32)


def _in_stripes(rows: Array, count: int) -> Array:
    return np.array([stripe.sum(0) for stripe in np.array_split(rows, count)])


def _colours_by_row(pixels: Picture, weights: Array) -> Array:
    """Make a histogram of the foreground for each row of cells. A pixel is shared by its nearest bins."""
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


def _points_on_object(pixels: Picture, weights: Array, most: int) -> LocalFeatures:
    found = extract(pixels, FeatureSettings(max_points=2 * most, sampled_side=_POINTS_SIDE))
    places = (found.points[:, 1::-1] / (found.height, found.width) * weights.shape).astype(int)
    rows, columns = places.clip(0, np.array(weights.shape) - 1).T
    return found.select(np.flatnonzero(weights[rows, columns] > _ON_OBJECT)[:most])
