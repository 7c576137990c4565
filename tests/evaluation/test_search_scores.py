import numpy as np
import pytest

from resight.evaluation.search_scores import score_sightings, trajectory_overlap
from resight.vision.instance_search.sightings import Sighting


def boxes(start_s, end_s, x=0.0):
    return np.array([[start_s, x, 0, 0.5, 0.5], [end_s, x, 0, 0.5, 0.5]])


def test_frames_where_only_one_has_a_box_count_as_no_overlap():
    assert trajectory_overlap(boxes(0, 1.96), boxes(1, 2.96)) == pytest.approx(1 / 3)


def test_a_video_counts_once_and_only_in_the_right_place():
    truth = {
        "examples/logo-a.jpg": {"one": boxes(0, 1), "two": boxes(0, 1)},
        "examples/flat-b.jpg": {"one": boxes(0, 1)},
    }
    hits = [
        Sighting("one", 0.9, True, boxes(0, 1)),
        Sighting("one", 0.8, True, boxes(0, 1)),
        Sighting("three", 0.7, True, boxes(0, 1)),
        Sighting("two", 0.3, False, boxes(0, 1, x=0.5)),
        Sighting("two", 0.2, False, boxes(0, 1)),
    ]
    assert score_sightings({"examples/logo-a.jpg": hits}, truth) == pytest.approx(
        {"logo_map": (1 + 2 / 5) / 2, "flat_map": 0, "confident_precision": 1 / 2, "confident_recall": 1 / 3}
    )


def test_an_example_that_no_video_shows_costs_precision_alone():
    hit = Sighting("one", 0.9, True, boxes(0, 1))
    truth = {"logo-a.jpg": {"one": boxes(0, 1)}, "logo-b.jpg": {}}
    figures = score_sightings(dict.fromkeys(truth, (hit,)), truth)
    assert figures == {"logo_map": 1, "confident_precision": 0.5, "confident_recall": 1}
