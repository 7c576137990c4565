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
from resight.vision.reid.background import local_scale, pair_score
from resight.vision.reid.kinds import Kind
from resight.vision.reid.similarity import distances_to

_UNSEEN_ERRORS = 5
"""This many wrong pairs are added to those seen, since a small set flatters and chose the heads."""
_FEWEST_PAIRS = 200
"""A kind needs this many matching pairs, and as many others, to get a radius of its own."""
_ROUNDS = 3
"""The radius decides what counts as background, so fitting it changes the scores a little."""
_LARGEST_STEP = 1.5


@dataclass(frozen=True)
class ScoredPairs:
    """Each row pairs an example with one of its candidates."""

    queries: Array
    scores: Array
    same: Array
    kinds: Array


def score_pairs(
    examples: Sequence[TrainingExample], heads: Heads, scoring: ScoringSettings, candidates: int
) -> ScoredPairs:
    appearances = [
        replace(one.subject.appearance, views=[view.through(heads) for view in one.subject.appearance.views])
        for one in examples
    ]
    vectors = np.array([appearance.views[0].vector(INDEX_WEIGHTS) for appearance in appearances])
    measured, scales = [], []
    for number, query in enumerate(appearances):
        near = [other for other in np.argsort(-(vectors @ vectors[number])) if other != number][:candidates]
        distances = distances_to(query, [appearances[other] for other in near], scoring)
        measured += [(number, other, distance) for other, distance in zip(near, distances, strict=True)]
        scales.append(local_scale(sorted(distances), query.kind, scoring).present)
    rows = [
        (
            number,
            pair_score(distance, scales[number], scales[other], scoring),
            examples[other].instance == examples[number].instance,
            appearances[number].kind_with(appearances[other]),
        )
        for number, other, distance in measured
    ]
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
    """Fit each kind's radius. A kind with too few pairs of its own follows all kinds together."""
    scoring = settings.reid.scoring
    for _ in range(_ROUNDS):
        pairs = score_pairs(examples, heads, scoring, settings.matching.candidates)
        distances = (1 / pairs.scores - 1) ** (1 / scoring.steepness)
        changes = {}
        for kind in get_args(Kind):
            own = pairs.kinds == kind
            if min(pairs.same[own].sum(), (~pairs.same[own]).sum()) < _FEWEST_PAIRS:
                own[:] = True
            step = _widest_precise(distances[own], pairs.same[own], settings.training.precision)
            present = getattr(scoring, kind)
            changes[kind] = present.model_copy(update={"radius": present.radius * step})
        scoring = scoring.model_copy(update=changes)
    return scoring


def _widest_precise(distances: Array, same: Array, precision: float) -> float:
    """Find the distance that admits most matching pairs at this precision, or stop at the first wrong one."""
    order = np.argsort(distances)
    distances, same = distances[order], same[order]
    precise = same & (same.cumsum() >= precision * (np.arange(1, len(same) + 1) + _UNSEEN_ERRORS))
    clean = min(1, 0.95 * distances[~same].min(initial=np.inf))
    return float(np.clip(distances[precise].max(initial=clean), 1 / _LARGEST_STEP, _LARGEST_STEP))
