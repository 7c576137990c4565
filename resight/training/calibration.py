"""Scores labelled examples against each other, and sets the radii so that `confident` is precise."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import get_args

import numpy as np

from resight.evaluation.scoring import share
from resight.models.arrays import Array
from resight.models.heads import Heads
from resight.settings import Settings
from resight.settings.reid import ScoringSettings
from resight.training.examples import TrainingExample
from resight.vision.reid.appearance import INDEX_WEIGHTS
from resight.vision.reid.kinds import Kind, kind_of
from resight.vision.reid.similarity import scores

_UNSEEN_ERRORS = 5
"""Wrong pairs counted beside those seen, since a small set flatters, and the heads were chosen on it."""
_FEWEST_PAIRS = 200
"""Of a kind, matching and not, for it to get a radius of its own."""
_ROUNDS = 3
"""The radius decides what counts as background, so fitting it changes the scores a little."""
_LARGEST_STEP = 1.5


@dataclass(frozen=True)
class ScoredPairs:
    """Each example with its candidates."""

    queries: Array
    scores: Array
    same: Array
    kinds: Array


def score_pairs(
    examples: Sequence[TrainingExample], heads: Heads, scoring: ScoringSettings, candidates: int
) -> ScoredPairs:
    likenesses = [
        replace(one.subject.likeness, looks=[look.through(heads) for look in one.subject.likeness.looks])
        for one in examples
    ]
    vectors = np.array([likeness.looks[0].vector(INDEX_WEIGHTS) for likeness in likenesses])
    rows = []
    for number, query in enumerate(likenesses):
        near = [other for other in np.argsort(-(vectors @ vectors[number])) if other != number][:candidates]
        for other, score in zip(
            near, scores(query, [likenesses[other] for other in near], scoring), strict=True
        ):
            same = examples[other].instance == examples[number].instance
            rows.append((number, score, same, kind_of(query.label, likenesses[other].label)))
    return ScoredPairs(*map(np.array, zip(*rows, strict=True)))


def figures(
    examples: Sequence[TrainingExample], heads: Heads, scoring: ScoringSettings, settings: Settings
) -> dict[str, float]:
    pairs = score_pairs(examples, heads, scoring, settings.matching.candidates)
    best_first = np.argsort(-pairs.scores, kind="stable")
    firsts = best_first[np.unique(pairs.queries[best_first], return_index=True)[1]]
    confident = pairs.same[pairs.scores >= settings.reid.confident_score]
    sizes = np.unique([example.instance for example in examples], return_counts=True)[1]
    return {
        "rank_1": share(int(pairs.same[firsts].sum()), int(sizes[sizes > 1].sum())),
        "confident_precision": share(int(confident.sum()), len(confident)),
        "confident_recall": share(int(confident.sum()), int(sizes @ (sizes - 1))),
    }


def calibrate(examples: Sequence[TrainingExample], heads: Heads, settings: Settings) -> ScoringSettings:
    """A kind with too few pairs of its own follows all kinds together."""
    scoring = settings.reid.scoring
    for _ in range(_ROUNDS):
        pairs = score_pairs(examples, heads, scoring, settings.matching.candidates)
        remoteness = (1 / pairs.scores - 1) ** (1 / scoring.steepness)
        changes = {}
        for kind in get_args(Kind):
            own = pairs.kinds == kind
            if min(pairs.same[own].sum(), (~pairs.same[own]).sum()) < _FEWEST_PAIRS:
                own[:] = True
            step = _widest_precise(remoteness[own], pairs.same[own], settings.training.precision)
            present = getattr(scoring, kind)
            changes[kind] = present.model_copy(update={"radius": present.radius * step})
        scoring = scoring.model_copy(update=changes)
    return scoring


def _widest_precise(remoteness: Array, same: Array, precision: float) -> float:
    """The bar that admits the most matching pairs at this precision, or else stops at the first wrong one."""
    order = np.argsort(remoteness)
    remoteness, same = remoteness[order], same[order]
    precise = same & (same.cumsum() >= precision * (np.arange(1, len(same) + 1) + _UNSEEN_ERRORS))
    clean = min(1, 0.95 * remoteness[~same].min(initial=np.inf))
    return float(np.clip(remoteness[precise].max(initial=clean), 1 / _LARGEST_STEP, _LARGEST_STEP))
