"""Prepares an example: its points at several sizes and slants, mirrored and inverted."""

from dataclasses import dataclass

import cv2
import numpy as np

from resight.errors import PictureError
from resight.models.arrays import Array, Picture
from resight.search.features import Features
from resight.search.sift import root_sift
from resight.search.vocabulary import cosines, vocabulary
from resight.settings.search import ExampleSettings

MARGIN = 0.15
"""A tight crop is continued by this share of its size, so that its outline has points too."""
MIN_CONTRAST = 0.02
REPEAT = 0.93
"""The cosine from which another view of a point adds nothing."""
NEAR_WORDS = 48
"""A point in a frame is screened against those points of the example that have its word among these."""
MAX_STRETCH = 3
"""A long, thin example is described at no more than this many times each of the settings' sides."""


@dataclass(frozen=True)
class Example:
    picture: Picture
    looks: tuple[Array, ...]
    """In grey: as given, then mirrored or inverted."""
    points: Array
    """Of all looks, in the picture's pixels."""
    look: Array
    """Which look each point is of."""
    place: Array
    """A number that the views of one point share."""
    descriptors: Array
    words: Array
    """Each point's nearest, nearest first."""
    word_distances: Array
    chance: Array
    """The cosine to each descriptor that unrelated points reach."""

    @property
    def size(self) -> tuple[int, int]:
        return self.picture.shape[1], self.picture.shape[0]


def prepare(picture: Picture, settings: ExampleSettings) -> Example:
    """Raises PictureError for a picture with nothing in it to look for."""
    grey = cv2.normalize(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), np.empty(0), 0, 255, cv2.NORM_MINMAX)
    shapes = [(side, 1.0) for side in settings.sides]
    shapes += [(side, squeeze) for side in settings.sides[1:] for squeeze in settings.squeezes]
    views = [_view(grey, side, squeeze, settings.points_a_view) for side, squeeze in shapes]
    points, full = map(np.concatenate, zip(*views, strict=True))
    if not len(points):
        raise PictureError("the picture is blank: it has no corners or spots to look for")
    descriptors, place = vocabulary().compact(full), _places(points)
    fresh = ~np.tril((place == place[:, None]) & (cosines(descriptors, descriptors) > REPEAT), -1).any(1)
    points, descriptors, place = points[fresh], descriptors[fresh], place[fresh]
    plain = Features(grey.shape[1], grey.shape[0], points, descriptors, vocabulary().words(descriptors))
    looks = [(grey, plain)]
    if settings.inverted:
        looks.append((255 - grey, plain.inverted()))
    if settings.mirrored:
        looks.append((cv2.flip(grey, 1), plain.mirrored()))
    every = np.concatenate([features.descriptors for _, features in looks])
    words, word_distances = vocabulary().near_words(every, NEAR_WORDS)
    return Example(
        picture,
        looks=tuple(look for look, _ in looks),
        points=np.concatenate([features.points for _, features in looks]),
        look=np.arange(len(looks)).repeat(len(plain)),
        place=np.tile(place, len(looks)),
        descriptors=every,
        words=words,
        word_distances=word_distances,
        chance=np.tile(cosines(descriptors, vocabulary().background).max(1), len(looks)),
    )


def _view(grey: Array, side: int, squeeze: float, max_points: int) -> tuple[Array, Array]:
    """Points found at one size and slant, brought back to the picture's own pixels."""
    size = np.array(grey.shape[::-1])
    factor = min(side / np.sqrt(size.prod()), MAX_STRETCH * side / size.max())
    shown = np.maximum(size * factor * np.sqrt([squeeze, 1 / squeeze]), 1).round().astype(int)
    view = cv2.resize(grey, shown.tolist(), interpolation=cv2.INTER_AREA if factor < 1 else cv2.INTER_CUBIC)
    margin = round(MARGIN * shown.min())
    view = cv2.copyMakeBorder(
        view, margin, margin, margin, margin, cv2.BORDER_CONSTANT, value=_edge_shade(view)
    )
    points, full = root_sift(view, max_points, MIN_CONTRAST)
    stretch = shown / size
    points[:, :2] = (points[:, :2] - margin) / stretch
    points[:, 2] /= np.sqrt(stretch.prod())
    points[:, 3] = np.arctan2(np.sin(points[:, 3]) * stretch[1], np.cos(points[:, 3]) * stretch[0])
    return points, full


def _edge_shade(grey: Array) -> float:
    return float(np.median(np.concatenate([grey[0], grey[-1], grey[:, 0], grey[:, -1]])))


def _places(points: Array) -> Array:
    """Name each point by the first that lies at its place with about its size."""
    places, sizes = points[:, 0] + 1j * points[:, 1], np.log2(points[:, 2])
    same = (np.abs(places - places[:, None]) < points[:, 2] / 2) & (np.abs(sizes - sizes[:, None]) < 1)
    return np.asarray(same.argmax(1))
