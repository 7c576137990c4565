"""Scores a keyframe against a description, on one scale for every description.

SigLIP's cosines differ from picture to picture as much as from text to text. So a keyframe's *baseline* is
its mean cosine to the few background phrases that fit it best, as in CSLS (Conneau et al. 2018). A
description's *margin* is its own cosine less that baseline.

A keyframe's vector carries its baseline in further channels, and a description's direction subtracts them.
So a margin is one dot product, which the index can rank by.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from resight.models.arrays import Array, unit

PHRASINGS = ("{}", "a photo of {}.")
NEIGHBOURS = 10
"""A baseline is the mean cosine to this many background phrases."""
FLAGGING_MARGIN = 0.022
"""A keyframe is flagged from this margin on. `Scorer` counts its margins from here."""
USUAL_OVERLAP = 0.87
OVERLAP_WEIGHT = 0.6
"""The margin that is needed falls by this share of the words' own baseline, beyond the usual one."""
MARGIN_SCALE = 0.02
"""The odds of a score grow by a factor of e with each step of this size in the margin."""

BASELINE_CHANNELS = 16
"""One channel would outweigh the others in a direction, and the index's 8-bit copies would clip it."""
_BASELINE_GAIN = 0.5
_USUAL_BASELINE = 0.05
"""This is taken off a stored baseline, so that the further channels hardly change a vector's length."""
_DECIMALS = 6


def phrase_vector(words: str, encode: Callable[[str], Array]) -> Array:
    return unit(np.mean([encode(phrasing.format(words)) for phrasing in PHRASINGS], axis=0))


def with_baseline(embedding: Array, background: Array) -> Array:
    """Make a keyframe's unit vector from its embedding, and from the background's phrase vectors."""
    baseline = _baseline(embedding, background)
    return unit(
        np.append(embedding, np.full(BASELINE_CHANNELS, (baseline - _USUAL_BASELINE) * _BASELINE_GAIN))
    )


def without_baseline(vector: Array) -> Array:
    """Return the embedding that a keyframe's vector was made from."""
    return unit(vector[:-BASELINE_CHANNELS])


@dataclass(frozen=True, slots=True)
class Scorer:
    """A keyframe's margin is its vector times `weights`, plus `offset`. It is flagged from zero on."""

    weights: Array
    offset: float

    @classmethod
    def of_phrase(cls, vector: Array, background: Array) -> Self:
        """Words as common as "an animal" compete with their own synonyms, and so need less of a margin."""
        allowance = OVERLAP_WEIGHT * max(_baseline(vector, background) - USUAL_OVERLAP, 0)
        subtracting = np.full(BASELINE_CHANNELS, -1 / (BASELINE_CHANNELS * _BASELINE_GAIN))
        return cls(np.append(vector, subtracting), allowance - _USUAL_BASELINE - FLAGGING_MARGIN)

    def margins(self, vectors: Array) -> Array:
        margins: Array = vectors @ self.weights + self.offset
        return margins

    def cosine_at(self, margin: float) -> float:
        """Return the cosine between `weights` and a vector that has this margin."""
        return (margin - self.offset) / float(np.linalg.norm(self.weights))

    def margin_at(self, cosine: float) -> float:
        return cosine * float(np.linalg.norm(self.weights)) + self.offset


def score(margin: float) -> float:
    """Turn a margin into a score in 0..1, which is one half at the threshold."""
    return round((1 + math.tanh(margin / MARGIN_SCALE / 2)) / 2, _DECIMALS)


def _baseline(vector: Array, background: Array) -> float:
    return float(np.sort(background @ vector)[-NEIGHBOURS:].mean())
