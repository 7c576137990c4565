import numpy as np
import pytest

from resight.models.arrays import unit
from resight.vision.recognition.learning import learn
from resight.vision.recognition.scoring import FLAGGING_MARGIN, NEIGHBOURS, Scorer, with_baseline

SIZE = 256
COMMON, MEANT, RELATED = np.eye(SIZE)[:3]
WORDS = Scorer(0.2 * MEANT, -0.04)


def frames(count, seed, meant=0.0, related=0.0):
    """Like SigLIP's, the vectors share one direction, and are otherwise mostly their own."""
    own = np.random.default_rng(seed).standard_normal((count, SIZE))
    own[:, :3] = 0
    return unit(0.75 * COMMON + meant * MEANT + related * RELATED + 0.55 * unit(own))


def test_one_dot_product_gives_the_margin_over_the_best_fitting_phrases():
    random = np.random.default_rng(0)
    background, (picture, words) = (unit(random.standard_normal((count, SIZE))) for count in (100, 2))
    margin = words @ picture - np.sort(background @ picture)[-NEIGHBOURS:].mean() - FLAGGING_MARGIN
    scorer, vector = Scorer.of_phrase(words, background), with_baseline(picture, background)
    assert scorer.margins(vector) == pytest.approx(margin, abs=0.002)
    assert scorer.margin_at(unit(scorer.weights) @ vector) == pytest.approx(scorer.margins(vector))


def test_an_allow_releases_only_what_resembles_it():
    flagged = frames(20, 1, meant=0.35)
    learnt = learn(WORDS, flagged[:1], np.array([False]), frames(100, 2))
    assert (learnt.margins(flagged) >= 0).tolist() == [False] + [True] * 19


def test_blocks_find_what_the_words_just_miss_and_nothing_ordinary():
    ordinary, missed = frames(100, 2), frames(20, 3, meant=0.18, related=0.5)
    learnt = learn(WORDS, frames(10, 1, meant=0.3, related=0.4), np.ones(10, bool), ordinary)
    assert (WORDS.margins(missed) < 0).all()
    assert (learnt.margins(missed) >= 0).all()
    assert (learnt.margins(ordinary) < 0).all()
