"""Prepares an example: its points at several sizes and slants, mirrored and inverted."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from resight.errors import PictureError
from resight.models.arrays import Array, Picture
from resight.settings.search import ExampleSettings, ShortlistSettings
from resight.vision.local_features.chunks import ROTATION_BINS, SparseVector
from resight.vision.local_features.features import LocalFeatures, root_sift
from resight.vision.local_features.vocabulary import cosines, vocabulary

MARGIN = 0.15
"""A tight crop is continued by this share of its size, so that its outline has points too."""
MIN_CONTRAST = 0.02
MIN_GREY_RANGE = 8
MIN_RARITY = 35
"""Of an example that is more than a simple shape."""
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
    """In grey: as given, then inverted and mirrored, then on other backgrounds."""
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

    @property
    def is_simple_shape(self) -> bool:
        """A disc, a cross or stripes, which countless things that have nothing to do with it also show."""
        return self.rarity < MIN_RARITY

    @property
    def rarity(self) -> float:
        """How far, in all, its points lie from those of chance: 20 for a cross, 70 for a word."""
        return float((1 - self.chance[self.look == 0]).sum())


@dataclass(frozen=True, slots=True)
class _Look:
    grey: Array
    features: LocalFeatures
    place: Array
    chance: Array


def prepare(picture: Picture, settings: ExampleSettings, others: Sequence[Picture] = ()) -> Example:
    """`others` show a transparent picture on other backgrounds. Raises PictureError if it is blank in grey.

    A picture with no corners or spots gives an example with no looks and no points.
    """
    if np.ptp(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)) < MIN_GREY_RANGE:
        raise PictureError("the picture is blank in grey, as it is compared: its colours are equally bright")
    given, *rest = (_described(each, settings) for each in (picture, *others))
    looks = [given]
    if settings.inverted:
        looks.append(replace(given, grey=255 - given.grey, features=given.features.inverted()))
    if settings.mirrored:
        looks.append(replace(given, grey=cv2.flip(given.grey, 1), features=given.features.mirrored()))
    for other in rest:
        looks.append(replace(other, place=other.place + max(each.place.max(initial=0) for each in looks) + 1))
    descriptors = np.concatenate([look.features.descriptors for look in looks])
    words, word_distances = vocabulary().near_words(descriptors, NEAR_WORDS)
    return Example(
        picture,
        looks=tuple(look.grey for look in looks) if len(descriptors) else (),
        points=np.concatenate([look.features.points for look in looks]),
        look=np.arange(len(looks)).repeat([len(look.features) for look in looks]),
        place=np.concatenate([look.place for look in looks]),
        descriptors=descriptors,
        words=words,
        word_distances=word_distances,
        chance=np.concatenate([look.chance for look in looks]),
    )


def _described(picture: Picture, settings: ExampleSettings) -> _Look:
    grey = cv2.normalize(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), np.empty(0), 0, 255, cv2.NORM_MINMAX)
    shapes = [(side, 1.0) for side in settings.sides]
    shapes += [(side, squeeze) for side in settings.sides[1:] for squeeze in settings.squeezes]
    views = [_view(grey, side, squeeze, settings.points_a_view) for side, squeeze in shapes]
    points, full = map(np.concatenate, zip(*views, strict=True))
    descriptors, place = vocabulary().compact(full), _places(points)
    fresh = ~np.tril((place == place[:, None]) & (cosines(descriptors, descriptors) > REPEAT), -1).any(1)
    points, descriptors = points[fresh], descriptors[fresh]
    features = LocalFeatures(
        grey.shape[1], grey.shape[0], points, descriptors, vocabulary().words(descriptors)
    )
    return _Look(grey, features, place[fresh], cosines(descriptors, vocabulary().background).max(1))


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


PROBES = 4
"""The nearest words of each of the example's points that are asked for."""

PROBE_FALLOFF = 0.04
"""The squared distance, beyond the nearest word's, over which a word's weight falls by e."""

LOOK_WEIGHT = 0.6
"""Of the words of a mirrored or inverted example."""


def example_vectors(example: "Example", settings: ShortlistSettings) -> list[SparseVector]:
    """A query for each turn, upright first. Give their answers to `merge_rankings`."""
    words, distances = example.words[:, :PROBES], example.word_distances[:, :PROBES]
    worth = (1 - example.chance) * np.where(example.look, LOOK_WEIGHT, 1)
    weights = worth[:, None] * np.exp((distances[:, :1] - distances) / PROBE_FALLOFF)
    weights[np.isin(words, vocabulary().stopped)] = 0

    angles = example.points[:, 3:] * (ROTATION_BINS / (2 * np.pi))
    turns = np.floor(angles) + np.array([0, 1])
    nearness = np.minimum(1.5 * (1 - np.abs(turns - angles)), 1)
    terms = (words[:, :, None] * ROTATION_BINS + (turns % ROTATION_BINS).astype(np.uint32)[:, None]).ravel()
    weights = (weights[:, :, None] * nearness[:, None]).ravel()

    order = np.argsort(-weights)[: np.count_nonzero(weights)]
    kept = order[np.sort(np.unique(terms[order], return_index=True)[1])[: settings.query_terms]]
    terms, weights = terms[kept], weights[kept].astype(np.float32)
    vectors = []
    for turn in range(ROTATION_BINS):
        turned = _rotated(terms, turn)
        order = turned.argsort()
        vectors.append(SparseVector(turned[order], weights[order] * (settings.turned_weight if turn else 1)))
    return vectors


def _rotated(terms: Array, turns: Array | int) -> Array:
    """The same words, with their points turned by so many eighths."""
    return np.asarray(terms - terms % ROTATION_BINS + (terms + turns) % ROTATION_BINS)
