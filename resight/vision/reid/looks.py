"""How an object looks in one picture."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from resight.models.arrays import Array
from resight.models.heads import Heads
from resight.vision.detection.cells import unit
from resight.vision.local_features.features import Features


@dataclass(frozen=True)
class Look:
    parts: Sequence[Array]
    """Unit vectors: the embedder's summary, its cells pooled over the foreground, and the colours there."""
    stripes: Array | None = None
    """A person's body from head to foot, as PCB cuts it: a unit vector for each horizontal stripe."""
    points: Features | None = None
    """Local features, for things that keep their shape."""

    def through(self, heads: Heads) -> "Look":
        """As trained heads see it. The colours have none."""
        parts, stripes = list(self.parts), self.stripes
        for number, matrix in enumerate(heads.get("parts", ())):
            parts[number] = unit(parts[number] @ matrix)
        if stripes is not None and "stripes" in heads:
            stripes = unit((stripes[:, None] @ heads["stripes"])[:, 0])
        return Look(parts, stripes, self.points)

    def vector(self, weights: Sequence[float]) -> Array:
        """The parts as one unit vector, whose cosine with another is the weighted mean of the parts'."""
        return unit(
            np.concatenate([part * weight**0.5 for part, weight in zip(self.parts, weights, strict=False)])
        )


def mean_look(looks: Sequence[Look]) -> Look:
    """Points cannot be averaged, so those of the first look that has any stand for all."""
    stripes = [look.stripes for look in looks if look.stripes is not None]
    return Look(
        [unit(np.mean(part, axis=0)) for part in zip(*(look.parts for look in looks), strict=True)],
        unit(np.mean(stripes, axis=0)) if stripes else None,
        next((look.points for look in looks if look.points), None),
    )
