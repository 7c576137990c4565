import pytest

from resight.evaluation.match_scores import score_copies, share_with_copies

TRUTH = {
    "a": {"original": "x", "edit": "crop", "span": [0, 4, 2, 6]},
    "b": {"original": "x", "edit": "mirror", "span": [0, 4, 0, 4]},
    "c": {"original": None},
}


def test_pairs_with_originals_are_scored_and_pairs_of_uploads_are_not():
    found = {"a": {"x": [(0, 1, 2, 3), (3, 4, 3, 4)], "b": [(0, 4, 0, 4)]}, "c": {"x": [(0, 1, 0, 1)]}}
    scores = score_copies(TRUTH, found)
    assert (scores["recall"], scores["precision"], scores["worst_edit_recall"]) == (0.5, 0.5, 0)
    assert scores["span_iou"] == pytest.approx((1 + 0.5) / 2)


def test_both_sides_of_a_false_copy_count():
    assert share_with_copies({"a": {"b": [(0, 1, 0, 1)]}, "b": {}, "c": {}, "d": {}}) == 0.5
