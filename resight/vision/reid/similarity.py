"""Measures the distance between two objects, and scores how sure it is that they are the identical one."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import mul

import numpy as np

from resight.models.arrays import Array
from resight.settings.reid import ScoringSettings
from resight.vision.local_features.geometry import verify
from resight.vision.reid.appearance import AppearanceFeatures
from resight.vision.reid.background import local_scale, pair_score
from resight.vision.reid.kinds import UNNAMED, Kind, kind_of

HEAD_WEIGHT = 0.6
"""Two plainly seen heads have this share in the distance between two people."""
HEAD_RADIUS = 0.58
"""Heads are more alike than bodies, so their radius is this share of a person's."""
OTHER_HEAD_RADII, OTHER_PERSON_RADII = 1.25, 1.1
"""People whose plainly seen heads, and whole appearances, lie further apart than these are never matched."""

CHANCE_EVIDENCE = 2.5
"""Inliers times the share of the object that they span reach this by chance, or by a logo in common."""
VERIFIED_RADII = 0.25
"""Inliers shorten a distance no further than this, so that a lower one means the very same picture."""


@dataclass(frozen=True)
class ObjectAppearance:
    """This holds all that is known of one object's appearance."""

    label: str
    views: Sequence[AppearanceFeatures]
    """The mean comes first."""
    face: Array | None = None

    @cached_property
    def kind(self) -> Kind:
        """An animal of no sure class is still compared as an animal."""
        return "animal" if self.label == UNNAMED and self.views[0].is_animal else kind_of(self.label)

    def kind_with(self, other: "ObjectAppearance") -> Kind:
        return self.kind if self.kind == other.kind else kind_of(self.label, other.label)


def distances_to(
    query: ObjectAppearance, candidates: Sequence[ObjectAppearance], settings: ScoringSettings
) -> Array:
    """Return each candidate's distance in radii. The nearest get a geometric check, which may shorten it."""
    distances = np.array([normalised_distance(query, candidate, settings) for candidate in candidates])
    for number in np.argsort(distances, kind="stable")[: settings.verified]:
        if distances[number] > VERIFIED_RADII:
            discount = _geometric_discount(query.views[0], candidates[number].views[0], settings)
            distances[number] = max(distances[number] * discount, VERIFIED_RADII)
    return distances


def by_face(first: ObjectAppearance, second: ObjectAppearance) -> bool:
    """Faces are told apart well enough that such a pair is no background, and is not scaled by one."""
    return first.face is not None and second.face is not None


def are_other_people(
    first: ObjectAppearance, second: ObjectAppearance, distance: float, settings: ScoringSettings
) -> bool:
    """Tell whether two people's heads rule out a match, however rare their uniform is in the library."""
    if distance <= OTHER_PERSON_RADII or by_face(first, second):
        return False
    heads = (_compare_heads(one, other, settings) for one in first.views for other in second.views)
    return min((radii for radii, visibility in heads if visibility == 1), default=0) > OTHER_HEAD_RADII


def scores(
    query: ObjectAppearance, candidates: Sequence[ObjectAppearance], settings: ScoringSettings
) -> Array:
    """Score candidates for an object that is sought, such as a bank's entry.

    Those that are not plainly the object itself are its background, which can only narrow the radius. So
    however many videos show the object, it is found in the next.
    """
    distances = distances_to(query, candidates, settings)
    has_face = np.array([by_face(query, candidate) for candidate in candidates], bool)
    background = sorted(distances[~has_face & (distances >= settings.plain_match)])
    scales = np.where(has_face, 1, min(1, local_scale(background, query.kind, settings).present))
    return np.array(
        [pair_score(one, each, each, settings) for one, each in zip(distances, scales, strict=True)]
    )


def normalised_distance(
    first: ObjectAppearance, second: ObjectAppearance, settings: ScoringSettings
) -> float:
    """Return one minus the similarity of the two objects' most alike views, in radii of their kind."""
    kind = first.kind_with(second)
    pairs = [(one, other) for one in first.views for other in second.views]
    if first.face is None or second.face is None:
        return max(min(_view_distance(one, other, kind, settings) for one, other in pairs), 0)
    similarity = max(view_similarity(one, other, kind, settings) for one, other in pairs)
    similarity += settings.face_weight * (float(first.face @ second.face) - similarity)  # Equation 7
    return max(1 - similarity, 0) / settings.face_radius


def view_similarity(
    first: AppearanceFeatures, second: AppearanceFeatures, kind: Kind, settings: ScoringSettings
) -> float:
    cosines = [float(one @ other) for one, other in zip(first.parts, second.parts, strict=True)]
    weights = getattr(settings, kind).weights[: len(cosines)]
    whole: float = sum(map(mul, cosines, weights)) / sum(weights)
    if first.stripes is None or second.stripes is None:
        return whole
    by_stripe = float(np.vdot(first.stripes, second.stripes)) / len(first.stripes)
    return whole + settings.stripe_weight * (by_stripe - whole)


def _view_distance(
    first: AppearanceFeatures, second: AppearanceFeatures, kind: Kind, settings: ScoringSettings
) -> float:
    body: float = (1 - view_similarity(first, second, kind, settings)) / getattr(settings, kind).radius
    head, visibility = _compare_heads(first, second, settings)
    return body + HEAD_WEIGHT * visibility * (head - body)


def _compare_heads(
    first: AppearanceFeatures, second: AppearanceFeatures, settings: ScoringSettings
) -> tuple[float, float]:
    """Return the distance of two heads in their own radii, and the visibility of the less visible."""
    if not (settings.stripe_weight and first.head and second.head):
        return 0, 0
    radii = first.head.distance_to(second.head) / (HEAD_RADIUS * settings.person.radius)
    return radii, min(first.head.visibility, second.head.visibility)


def _geometric_discount(
    first: AppearanceFeatures, second: AppearanceFeatures, settings: ScoringSettings
) -> float:
    """Inliers count by how much of an object they span, since two packages of one brand share a part."""
    # Verification is not symmetric, so a pair is put in one order whichever of the two is the query.
    one, other = (view.points for view in sorted((first, second), key=lambda view: view.parts[0].tobytes()))
    if not (one and other and (fit := verify(one, other, settings.chance_points))):
        return 1
    span = max(_span(one.points, fit.inliers[:, 0]), _span(other.points, fit.inliers[:, 1]))
    return float(max(1, len(fit.inliers) * span / CHANCE_EVIDENCE) ** -settings.geometry_power)


def _span(points: Array, chosen: Array) -> float:
    """Return the area over which some of the points scatter, as a share of that of all of them."""
    some, every = (float(np.linalg.det(np.cov(each[:, :2].T))) for each in (points[chosen], points))
    return math.sqrt(max(some, 0) / every) if some < every and every > 0 else 1
