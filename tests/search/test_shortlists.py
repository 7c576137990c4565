import numpy as np
import pytest

from resight.search.shortlists import rank_chunks
from resight.vision.instance_search.example import prepare
from resight.vision.instance_search.queries import query_groups


@pytest.fixture(scope="module")
def example():
    blocks = np.random.default_rng(0).integers(256, size=(8, 8, 1), dtype=np.uint8)
    return prepare(blocks.repeat(8, 0).repeat(8, 1).repeat(3, 2))


class ScriptedIndex:
    """Gives each query the next of some rankings, each of which scores ten times as high as the last."""

    def __init__(self, *rankings):
        self._rankings, self._score = iter(rankings), 1

    def best(self, _query, limit, **_options):
        self._score *= 10
        return [(name, self._score - rank) for rank, name in enumerate(next(self._rankings, "")[:limit])]


def test_each_form_of_the_example_fills_its_share_of_the_shortlist_whatever_its_scores(example):
    ranked, timed_out = rank_chunks(example, ScriptedIndex("abcdefgh", "ABCDEFGH", "12345678"), 8)
    assert ("".join(ranked), timed_out) == ("aA1bcB2d", False)


def test_places_that_one_form_leaves_go_to_the_others(example):
    assert "".join(rank_chunks(example, ScriptedIndex("a", "", "a2345678"), 8)[0]) == "a2345678"


def test_a_late_search_keeps_its_first_answer(example):
    assert rank_chunks(example, ScriptedIndex("ab", "AB"), 8, is_late=lambda: True) == (["a", "b"], True)


def test_an_inverted_example_swaps_its_two_wide_queries(example):
    given, inverted, _ = (set(each.queries[0].terms) for each in query_groups(example))
    other = set(next(query_groups(prepare(255 - example.picture))).queries[0].terms)
    assert len(other & inverted) > 0.6 * len(other) > 2 * len(other & given)
