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
    """All that is known of how one object looks."""

    label: str
    looks: Sequence[AppearanceFeatures]
    """The mean comes first."""
    face: Array | None = None


def scores(
    query: ObjectAppearance, candidates: Sequence[ObjectAppearance], settings: ScoringSettings
) -> Array:
    """From 0 to 1. A candidate at the radius calibrated for its kind scores one half."""
    remoteness = np.array([normalised_distance(query, candidate, settings) for candidate in candidates])
    by_face = np.array([query.face is not None and other.face is not None for other in candidates], bool)
    if len(candidates) > 1 and remoteness.min() < settings.expansion_match:
        expanded = _through_best(remoteness, candidates, settings)
        remoteness = np.where(by_face, remoteness, np.minimum(remoteness, expanded))
    remoteness[~by_face] *= _crowding(remoteness[~by_face], settings)
    for number in np.argsort(remoteness, kind="stable")[: settings.verified]:
        remoteness[number] *= _geometric_discount(query.looks[0], candidates[number].looks[0], settings)
    return np.asarray(1 / (1 + remoteness**settings.steepness))


def normalised_distance(
    first: ObjectAppearance, second: ObjectAppearance, settings: ScoringSettings
) -> float:
    """One minus the similarity of their most alike views, in radii."""
    kind = kind_of(first.label, second.label)
    similarity = max(
        view_similarity(one, other, kind, settings) for one in first.looks for other in second.looks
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


def _through_best(
    remoteness: Array, candidates: Sequence[ObjectAppearance], settings: ScoringSettings
) -> Array:
    """Query expansion: a sure match is one more view of the object, good as far as that match itself is."""
    best = candidates[int(remoteness.argmin())]
    onward = np.array([normalised_distance(best, candidate, settings) for candidate in candidates])
    return np.asarray(remoteness + settings.expansion_weight * (onward.clip(remoteness.min()) - remoteness))


def _crowding(remoteness: Array, settings: ScoringSettings) -> float:
    """How much stricter to be because other objects come close: a common look proves less.

    The background is the nearest candidates that are not plainly the object itself, so however many
    videos show one dog, the bar rises only so far. It takes a full count, so a small library has none.
    """
    background = np.sort(remoteness[remoteness >= settings.plain_match])[: settings.background]
    if not settings.background or len(background) < settings.background:
        return 1
    return max(1, settings.uncrowded / float(background.mean()))


def _geometric_discount(
    first: AppearanceFeatures, second: AppearanceFeatures, settings: ScoringSettings
) -> float:
    alignment = first.points and second.points and verify(first.points, second.points, settings.chance_points)
    return (settings.chance_points / len(alignment.pairs)) ** settings.geometry_power if alignment else 1
