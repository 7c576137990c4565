"""Judges unsure hits by embeddings, for an example with too little texture for points to settle them."""

from collections.abc import Callable, Iterable
from dataclasses import replace

import cv2
import numpy as np

from resight.models.arrays import Array, Picture
from resight.vision.detection.boxes import crop
from resight.vision.detection.cells import unit
from resight.vision.instance_search.checks import Checked, Checker
from resight.vision.instance_search.example import Example
from resight.vision.local_features.frames import decoded

Embed = Callable[[Picture], Array | None]
"""Gives a crop's embedding, or None for as long as the network is loading."""

MAX_LIFT = 0.9
"""The share of the way to confidence an identical embedding lifts a hit."""


def reranked(
    unsure: Iterable[Checked], example: Example, checker: Checker, embed: Embed, confident_score: float
) -> list[Checked]:
    """The same hits, each lifted by how like the example its crop is. None becomes confident.

    Gives none while the network is loading.
    """
    if (wanted := embed(example.picture)) is None:
        return []
    judged = []
    for checked in unsure:
        sight = checked.sight
        shown = crop(decoded(checked.keyframes[sight.keyframe], cv2.IMREAD_COLOR), checker.box(sight))
        lift = MAX_LIFT * max(float(unit(wanted) @ unit(np.asarray(embed(shown)))), 0) ** 2
        judged.append(
            replace(checked, sight=replace(sight, score=sight.score + lift * (confident_score - sight.score)))
        )
    return judged
