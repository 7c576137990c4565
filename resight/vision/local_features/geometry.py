"""Geometric verification: fits one affine map to two pictures' matched points, and gives its inliers."""

import math
from dataclasses import dataclass

import numpy as np

from resight.models.arrays import Array
from resight.vision.local_features.features import LocalFeatures
from resight.vision.local_features.vocabulary import cosines

MIN_SIMILARITY = 0.75
"""The cosine below which two descriptors do not match."""
MAX_SEEDS = 64
"""How many of the best matches each propose a map."""
MAX_ROTATION = 0.5
"""An inlier's rotation may differ from the map's by this many radians."""
MAX_GROWTH = 0.5
"""An inlier's change of scale may differ from the map's by a factor with this logarithm."""
SEED_SLACK = 0.25
"""How far a match may miss a seed's map, as a share of its distance from the seed."""
TOLERANCE = 3.0
"""Pixels by which a match may miss the fitted map, beside a share of the matches' spread."""
SPREAD_TOLERANCE = 0.06
REFITS = 3
STIFFNESS = 0.02
"""Pulls an affine map towards a similarity, which settles it when the points lie along a line."""


@dataclass(frozen=True, slots=True)
class AffineFit:
    """An affine map between two pictures, with the matches that are its inliers."""

    transform: Array
    """2 × 3: from the first picture's pixels to the second's."""
    inliers: Array
    """Each row holds an inlier's index in the two pictures. No place occurs twice."""


def verify(first: LocalFeatures, second: LocalFeatures, min_inliers: int = 4) -> AffineFit | None:
    """Find the affine map with the most inliers. It never mirrors: try `first.mirrored()` for that."""
    return fit_affine(first.points, second.points, match(first, second), min_inliers)


def match(first: LocalFeatures, second: LocalFeatures) -> Array:
    """Pair each point of the second picture with its nearest in the first, the most alike first."""
    if not len(first) or not len(second):
        return np.zeros((0, 2), np.intp)
    products = cosines(second.descriptors, first.descriptors)
    nearest = products.argmax(1)
    best = products[np.arange(len(second)), nearest]
    order = np.argsort(-best)[: np.count_nonzero(best >= MIN_SIMILARITY)]
    return np.stack([nearest[order], order], axis=1)


def seed_inliers(source: Array, target: Array, seeds: Array | slice) -> Array:
    """Mark, seeds × matches, the inliers of the similarity that a seed's sizes and angles fix."""
    _, _, growth, rotation = changes = _changes(source, target)
    # Few pairs rotate and grow alike, so places are compared for those alone.
    alike = _alike(growth - growth[seeds, None], rotation - rotation[seeds, None])
    rows, others = np.nonzero(alike)
    alike[rows, others] = _in_place(changes, np.arange(len(source))[seeds][rows], others)
    return alike


def are_inliers(source: Array, target: Array, seeds: Array, others: Array) -> Array:
    """For pairs of matches that rotate and grow alike, say whether the other is an inlier of the seed."""
    return _in_place(_changes(source, target), seeds, others)


def _in_place(changes: tuple[Array, Array, Array, Array], seeds: Array, others: Array) -> Array:
    here, there, growth, rotation = changes
    linear = np.exp(growth) * (np.cos(rotation) + 1j * np.sin(rotation))
    reach = linear[seeds] * (here[others] - here[seeds])
    return np.asarray(np.abs(there[others] - there[seeds] - reach) < TOLERANCE + SEED_SLACK * np.abs(reach))


def fit_affine(
    first: Array, second: Array, pairs: Array, min_inliers: int, seeds: int = MAX_SEEDS
) -> AffineFit | None:
    """Fit a map to pairs of indices into two arrays of points. The first pairs each propose one."""
    if len(pairs) < min_inliers:
        return None
    source, target = first[pairs[:, 0]], second[pairs[:, 1]]
    agree = seed_inliers(source, target, np.s_[:seeds])
    if len(kept := np.flatnonzero(agree[agree.sum(1).argmax()])) < min_inliers:
        return None
    here, there, growth, rotation = _changes(source, target)
    for _ in range(REFITS):
        kept = _distinct(_distinct(kept, there), here)
        if len(kept) < max(min_inliers, 2):
            return None
        linear, skew, shift = _fit(here[kept], there[kept])
        if abs(linear) <= abs(skew):
            return None
        misses = np.abs(linear * here + skew * here.conj() + shift - there)
        near = misses < TOLERANCE + SPREAD_TOLERANCE * there[kept].std()
        kept = np.flatnonzero(near & _alike(growth - np.log(abs(linear)), rotation - np.angle(linear)))
    kept = _distinct(_distinct(kept, there), here)
    if len(kept) < min_inliers:
        return None
    columns = np.array([linear + skew, 1j * (linear - skew), shift])
    return AffineFit(np.stack([columns.real, columns.imag]), pairs[kept])


def _changes(source: Array, target: Array) -> tuple[Array, Array, Array, Array]:
    """Each match's two places as complex numbers, the logarithm of its growth, and its rotation."""
    here, there = source[:, 0] + 1j * source[:, 1], target[:, 0] + 1j * target[:, 1]
    return here, there, np.log(target[:, 2] / source[:, 2]), target[:, 3] - source[:, 3]


def _alike(growth: Array, rotation: Array) -> Array:
    return np.asarray((np.abs(growth) < MAX_GROWTH) & (np.cos(rotation) > math.cos(MAX_ROTATION)))


def _distinct(kept: Array, places: Array) -> Array:
    """The first match at each place: SIFT gives one corner several angles, which is no more evidence."""
    return np.sort(kept[np.unique((places[kept] / 2).round(), return_index=True)[1]])


def _fit(here: Array, there: Array) -> tuple[complex, complex, complex]:
    """Least squares for there = linear × here + skew × conjugate(here) + shift, in the complex plane."""
    from_centre, to_centre = complex(here.sum()) / len(here), complex(there.sum()) / len(there)
    source, target = here - from_centre, there - to_centre
    power, square = complex(np.vdot(source, source)), complex(source @ source)
    straight, crossed = complex(np.vdot(source, target)), complex(source @ target)
    stiff = power * (1 + STIFFNESS)
    determinant = power * stiff - abs(square) ** 2
    linear = (stiff * straight - square.conjugate() * crossed) / determinant
    skew = (power * crossed - square * straight) / determinant
    return linear, skew, to_centre - linear * from_centre - skew * from_centre.conjugate()
