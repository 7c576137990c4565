"""Scales an object's radius by its background: the distances to its nearest neighbours in other videos.

This is local scaling (Zelnik-Manor and Perona, 2004). A common appearance needs a closer match, and a rare
one may be matched from further away. A background is a set, so it does not depend on the order of arrival.
"""

import math
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from resight.settings.reid import ScoringSettings
from resight.vision.reid.kinds import Kind

SKIPPED = 2
"""This many of the nearest neighbours are not counted, since they are often the object itself."""
FAR_RANK = 25
"""The look-alike of this rank lies beyond the videos of one object, unless there are more than so many."""
FAR_RATIO = 2.3
"""What is this many times nearer than that look-alike still matches, however many videos show it."""
SMALLEST_SCALE, LARGEST_SCALE = 0.45, 2.0
STEP = 0.02
"""Scales lie this share apart, so each changes a bounded number of times however the library grows."""

TEMPLATE_VIDEOS = {0.2: 4, 0.3: 10}
"""A thing or a scene is a template or a backdrop if it recurs within so many radii in so many videos."""

SHARED_RANK = 3
"""A video is a shared neighbour of two objects if it is among this many of the nearest of both."""
SHARED_WEIGHT = 0.7
"""The way through a shared neighbour has this share in a distance. Higher finds more views, and drifts."""
SHORTEST_SHARE = 0.77
"""A shared neighbour leaves at least this share of a distance."""


@dataclass(frozen=True, slots=True)
class _Spacing:
    """This says how far apart the objects of one kind lie. Its distances are one minus similarity."""

    typical: float
    """Near neighbours at this mean distance leave the radius as it is."""
    same_sort: float
    """A neighbour beyond this distance is of another sort, and says nothing of how rare an appearance is."""
    far_scale: float
    """`FAR_RATIO` gives at most this scale. It is lowest for things that are made in series."""


_SPACINGS: dict[Kind, _Spacing] = {
    "person": _Spacing(typical=0.19, same_sort=0.57, far_scale=0.9),
    "animal": _Spacing(typical=0.31, same_sort=0.6, far_scale=0.75),
    "thing": _Spacing(typical=0.5, same_sort=0.8, far_scale=0.65),
    "scene": _Spacing(typical=0.47, same_sort=0.62, far_scale=0.65),
}


@dataclass(frozen=True, slots=True)
class Scale:
    """A scale multiplies an object's radius."""

    present: float = 1
    ceiling: float = LARGEST_SCALE
    """No further neighbour can take the scale above this."""


def local_scale(background: Sequence[float], kind: Kind, settings: ScoringSettings) -> Scale:
    """Return an object's scale, given one distance in radii for each neighbouring video, nearest first.

    It stays at or under one until the library holds enough objects of the sort to call any of them rare.
    """
    if not settings.background:
        return Scale(1, 1)
    radius, spacing = getattr(settings, kind).radius, _SPACINGS[kind]
    padded = [*background, *[math.inf] * (SKIPPED + settings.background + FAR_RANK)]
    near = sum(padded[SKIPPED : SKIPPED + settings.background]) / settings.background
    far = padded[bisect_left(padded, settings.plain_match) + FAR_RANK - 1]
    ceiling = max(near * radius / spacing.typical, min(far / FAR_RATIO, spacing.far_scale), SMALLEST_SCALE)
    ceiling = math.exp(STEP * round(math.log(min(ceiling, LARGEST_SCALE)) / STEP))
    is_well_sampled = far * radius <= spacing.same_sort
    return Scale(ceiling if is_well_sampled else min(ceiling, 1), ceiling)


def is_template(background: Sequence[float], kind: Kind) -> bool:
    """No camera films an object twice alike, so what recurs exactly was pasted in, or stands behind."""
    return kind in ("thing", "scene") and any(
        bisect_left(background, radii) >= videos for radii, videos in TEMPLATE_VIDEOS.items()
    )


def counted(background: Sequence[float], settings: ScoringSettings) -> tuple[slice, slice]:
    """Return the two runs of neighbours on which the scale depends, now or with more of them."""
    nearest = max(SKIPPED + settings.background, *TEMPLATE_VIDEOS.values())
    plain = bisect_left(background, settings.plain_match)
    return slice(nearest), slice(max(nearest, plain), plain + FAR_RANK)


def through_shared(distance: float, ours: Mapping[bytes, float], theirs: Mapping[bytes, float]) -> float:
    """Shorten a distance if one video is nearer to both objects, as a side view is to a front and a back.

    This is query expansion, made the same from both sides. Each mapping gives the distances to an object's
    `SHARED_RANK` nearest videos.
    """
    way = min([distance, *(max(ours[video], theirs[video]) for video in ours.keys() & theirs.keys())])
    return max(distance + SHARED_WEIGHT * (way - distance), SHORTEST_SHARE * distance)


def pair_score(distance: float, scale: float, other_scale: float, settings: ScoringSettings) -> float:
    """Score from 0 to 1: one half at the geometric mean of the two objects' scales, and 0 if either is 0."""
    reach = math.sqrt(scale * other_scale)
    return float(1 / (1 + (distance / reach) ** settings.steepness)) if reach else 0.0
