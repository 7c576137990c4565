"""Prepares an example: its points at several sizes and slants, and mirrored and inverted."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from resight.errors import PictureError
from resight.models.arrays import Array, Picture
from resight.video.picture import BLANK_RANGE
from resight.vision.local_features.features import LocalFeatures, root_sift
from resight.vision.local_features.vocabulary import cosines, vocabulary

GIVEN, INVERTED, MIRRORED = range(3)
"""The numbers of an example's first variants."""

MARGIN = 0.15
"""A tight crop is continued by this share of its size, so that its outline has points too."""
MIN_CONTRAST = 0.02
MIN_RARITY = 35
"""An example with at least this `rarity` is more than a simple shape."""
REPEAT = 0.93
"""The cosine from which another view of a point adds nothing."""
NEAR_WORDS = 48
"""A point in a frame is screened against those points of the example that have its word among these."""
MAX_STRETCH = 3
"""A long, thin example is described at no more than this many times each of `VIEW_SIDES`."""

PROBES = 4
"""A banked picture stores this many of the nearest words of each point."""

VIEW_SIDES = (256, 128, 64, 40)
"""The example is described at these sizes: each is the side, in pixels, of a square of the same area."""
SQUEEZES = (0.6, 1.67)
"""These changes of aspect ratio stand for slanted views."""
POINTS_PER_VIEW = 150
"""Each view keeps this many points. More finds partly hidden things, and slows matching."""


@dataclass(frozen=True)
class Example:
    """An example picture, with the points of all its variants, ready to be matched."""

    picture: Picture
    variants: tuple[Array, ...]
    """The picture in grey: as given, then inverted and mirrored, then on other backgrounds."""
    points: Array
    """The points of all variants, in the picture's pixels."""
    variant: Array
    """The number of the variant that each point belongs to."""
    place: Array
    """A number that the views of one point share."""
    descriptors: Array
    words: Array
    """Each point's nearest visual words, the nearest first."""
    word_distances: Array
    chance: Array
    """The cosine to each descriptor that unrelated points reach."""

    @property
    def size(self) -> tuple[int, int]:
        return self.picture.shape[1], self.picture.shape[0]

    @property
    def is_simple_shape(self) -> bool:
        """A disc, a cross or stripes, which countless things that have nothing to do with it also show."""
        return self.rarity < MIN_RARITY

    @property
    def rarity(self) -> float:
        """How far, in all, its points lie from those of chance: 30 for a cross, 70 for a word."""
        return float((1 - self.chance[self.variant == GIVEN]).sum())


@dataclass(frozen=True, slots=True)
class _Variant:
    grey: Array
    features: LocalFeatures
    place: Array
    chance: Array


def prepare(picture: Picture, others: Sequence[Picture] = ()) -> Example:
    """`others` show a transparent picture on other backgrounds. Raises PictureError if it is blank in grey.

    A picture with no corners or spots gives an example with no variants and no points.
    """
    if np.ptp(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)) < BLANK_RANGE:
        raise PictureError("the picture is blank in grey, as it is compared: its colours are equally bright")
    given, *rest = (_described(each) for each in (picture, *others))
    variants = [
        given,
        replace(given, grey=255 - given.grey, features=given.features.inverted()),
        replace(given, grey=cv2.flip(given.grey, 1), features=given.features.mirrored()),
    ]
    for other in rest:
        variants.append(
            replace(other, place=other.place + max(each.place.max(initial=0) for each in variants) + 1)
        )
    descriptors = np.concatenate([variant.features.descriptors for variant in variants])
    words, word_distances = vocabulary().near_words(descriptors, NEAR_WORDS)
    return Example(
        picture,
        variants=tuple(variant.grey for variant in variants) if len(descriptors) else (),
        points=np.concatenate([variant.features.points for variant in variants]),
        variant=np.arange(len(variants)).repeat([len(variant.features) for variant in variants]),
        place=np.concatenate([variant.place for variant in variants]),
        descriptors=descriptors,
        words=words,
        word_distances=word_distances,
        chance=np.concatenate([variant.chance for variant in variants]),
    )


def _described(picture: Picture) -> _Variant:
    grey = cv2.normalize(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), np.empty(0), 0, 255, cv2.NORM_MINMAX)
    shapes = [(side, 1.0) for side in VIEW_SIDES]
    shapes += [(side, squeeze) for side in VIEW_SIDES[1:] for squeeze in SQUEEZES]
    views = [_view(grey, side, squeeze, POINTS_PER_VIEW) for side, squeeze in shapes]
    points, full = map(np.concatenate, zip(*views, strict=True))
    descriptors, place = vocabulary().compact(full), _places(points)
    fresh = ~np.tril((place == place[:, None]) & (cosines(descriptors, descriptors) > REPEAT), -1).any(1)
    points, descriptors = points[fresh], descriptors[fresh]
    features = LocalFeatures(
        grey.shape[1], grey.shape[0], points, descriptors, vocabulary().words(descriptors)
    )
    return _Variant(grey, features, place[fresh], cosines(descriptors, vocabulary().background).max(1))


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
    return np.asarray(same.argmax(1)) if len(points) else np.zeros(0, np.intp)
