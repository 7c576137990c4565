"""Compares people by their heads, which tell apart two in the same clothes, with no face recognition."""

from dataclasses import dataclass

import numpy as np

from resight.models.arrays import Array, unit

UNSEEN_CONTRAST, PLAIN_CONTRAST = 0.5, 0.6
"""A head is unseen up to the first contrast with the lower body, and plainly seen from the second."""


@dataclass(frozen=True, slots=True)
class PersonHead:
    vector: Array
    """The embedder's cells of the top stripe are pooled in this unit vector, without the colours."""
    visibility: float
    """It runs from 0 to 1. In a blurred figure, a hand or a close-up, the top looks like all the rest."""

    def distance_to(self, other: "PersonHead") -> float:
        return 1 - float(self.vector @ other.vector)


def head_of(stripes: Array) -> PersonHead:
    """Take the head from a person's pooled cells, which have a row for each stripe from the top."""
    stripes = unit(stripes)
    contrast = 1 - float((stripes[len(stripes) // 2 :] @ stripes[0]).mean())
    return PersonHead(stripes[0], float(np.interp(contrast, (UNSEEN_CONTRAST, PLAIN_CONTRAST), (0, 1))))
