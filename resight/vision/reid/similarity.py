"""Scores the candidates for one object: how sure it is that each is the identical object."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from resight.models.arrays import Array
from resight.settings.reid import ScoringSettings
from resight.vision.local_features.geometry import verify
from resight.vision.reid.appearance import AppearanceFeatures
from resight.vision.reid.kinds import Kind, kind_of


@dataclass(frozen=True)
class ObjectAppearance:
    """This holds all that is known of one object's appearance."""

    label: str
    views: Sequence[AppearanceFeatures]
    """The mean comes first."""
    face: Array | None = None


def scores(
    query: ObjectAppearance, candidates: Sequence[ObjectAppearance], settings: ScoringSettings
) -> Array:
    """Score each candidate from 0 to 1. One at the radius calibrated for its kind scores one half."""
    distances = np.array([normalised_distance(query, candidate, settings) for candidate in candidates])
    by_face = np.array([query.face is not None and other.face is not None for other in candidates], bool)
    if len(candidates) > 1 and distances.min() < settings.expansion_match:
        expanded = _expanded(distances, candidates, settings)
        distances = np.where(by_face, distances, np.minimum(distances, expanded))
    distances[~by_face] *= _density_penalty(distances[~by_face], settings)
    for number in np.argsort(distances, kind="stable")[: settings.verified]:
        distances[number] *= _geometric_discount(query.views[0], candidates[number].views[0], settings)
    return np.asarray(1 / (1 + distances**settings.steepness))


def normalised_distance(
    first: ObjectAppearance, second: ObjectAppearance, settings: ScoringSettings
) -> float:
    """Return one minus the similarity of the two objects' most alike views, in radii of their kind."""
    kind = kind_of(first.label, second.label)
    similarity = max(
        view_similarity(one, other, kind, settings) for one in first.views for other in second.views
    )
    radius: float = getattr(settings, kind).radius
    if first.face is not None and second.face is not None:  # Equation 7
        similarity += settings.face_weight * (float(first.face @ second.face) - similarity)
        radius = settings.face_radius
    return max(1 - similarity, 0) / radius


def view_similarity(
    first: AppearanceFeatures, second: AppearanceFeatures, kind: Kind, settings: ScoringSettings
) -> float:
    cosines = [one @ other for one, other in zip(first.parts, second.parts, strict=True)]
    weights = getattr(settings, kind).weights[: len(cosines)]
    whole = float(np.dot(cosines, weights)) / sum(weights)
    if first.stripes is None or second.stripes is None:
        return whole
    by_stripe = float(np.vdot(first.stripes, second.stripes)) / len(first.stripes)
    return whole + settings.stripe_weight * (by_stripe - whole)


def _expanded(distances: Array, candidates: Sequence[ObjectAppearance], settings: ScoringSettings) -> Array:
    """Expand the query: the best match is one more view of the object, as good as that match itself is."""
    best = candidates[int(distances.argmin())]
    onward = np.array([normalised_distance(best, candidate, settings) for candidate in candidates])
    return np.asarray(distances + settings.expansion_weight * (onward.clip(distances.min()) - distances))


def _density_penalty(distances: Array, settings: ScoringSettings) -> float:
    """Return the factor by which distances grow if other objects are near: what is common proves less.

    The background is the nearest candidates that are not plainly the object itself, so however many
    videos show one dog, the penalty rises only so far. It takes a full count, so a small library has none.
    """
    background = np.sort(distances[distances >= settings.plain_match])[: settings.background]
    if not settings.background or len(background) < settings.background:
        return 1
    return max(1, settings.uncrowded / float(background.mean()))


def _geometric_discount(
    first: AppearanceFeatures, second: AppearanceFeatures, settings: ScoringSettings
) -> float:
    fit = first.points and second.points and verify(first.points, second.points, settings.chance_points)
    return (settings.chance_points / len(fit.inliers)) ** settings.geometry_power if fit else 1
