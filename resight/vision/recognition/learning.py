"""Fits a description to its examples, so that no single decision changes what it makes of unlike frames.

The positive examples turn its weights towards what sets them apart from the library, as in Rocchio's
relevance feedback. Then each example that is still misjudged corrects only the keyframes that resemble it.
So allowing one news report of a gun releases its like, and no other gun.
"""

from dataclasses import dataclass

import numpy as np

from resight.models.arrays import Array, unit
from resight.vision.recognition.scoring import Scorer

FEEDBACK_WEIGHT = 0.07
NEUTRAL_LIKENESS = 0.24
"""A keyframe that lies this far along the examples' direction gains no margin, and loses none."""
PRIOR_EXAMPLES = 2
"""Feedback has half of its weight with this many positive examples."""
PRIOR_KEYFRAMES = 20
"""It also has half of its weight with this many ordinary keyframes to set them against."""
EXAMPLE_MARGIN = 0.02
"""An example ends up at least this far on its own side of the threshold."""
RESEMBLANCE = (0.8, 0.9)
"""An example begins to correct a keyframe at the first cosine, and does so in full from the second."""


@dataclass(frozen=True, slots=True)
class LearntScorer:
    linear: Scorer
    examples: Array
    corrections: Array
    """Each example adds this to the margin of the keyframes that resemble it more than any other."""

    def margins(self, vectors: Array) -> Array:
        margins = self.linear.margins(vectors)
        if len(self.examples):
            cosines = vectors @ self.examples.T
            margins += np.interp(cosines.max(1), RESEMBLANCE, (0, 1)) * self.corrections[cosines.argmax(1)]
        return margins

    @property
    def raising(self) -> Array:
        """Only a keyframe that resembles one of these examples can score higher than `linear` says."""
        raising: Array = self.examples[self.corrections > 0]
        return raising


def unlearnt(scorer: Scorer) -> LearntScorer:
    return LearntScorer(scorer, np.empty((0, len(scorer.weights))), np.empty(0))


def learn(scorer: Scorer, examples: Array, positive: Array, library: Array) -> LearntScorer:
    """Fit a scorer to the vectors of examples, and of a sample of the library, which may be empty."""
    ordinary = library[scorer.margins(library) < 0]
    if positive.any() and len(ordinary):
        usual, mean = unit(ordinary.mean(0)), examples[positive].mean(0)
        weight = (
            FEEDBACK_WEIGHT * _trust(positive.sum(), PRIOR_EXAMPLES) * _trust(len(ordinary), PRIOR_KEYFRAMES)
        )
        direction = unit(mean - (mean @ usual) * usual)
        scorer = Scorer(scorer.weights + weight * direction, scorer.offset - weight * NEUTRAL_LIKENESS)
    sides = np.where(positive, 1, -1)
    shortfalls = (EXAMPLE_MARGIN - sides * scorer.margins(examples)).clip(min=0)
    return LearntScorer(scorer, examples, sides * shortfalls)


def _trust(count: int, half_at: int) -> float:
    return float(count / (count + half_at))
