import numpy as np
import pytest

from resight.vision.detection.detections import select
from resight.vision.detection.tifn import FeatureCrop, GlobalSet

BOX = [0.1, 0.1, 0.5, 0.5]


def test_doubt_between_two_classes_does_not_hide_an_object():
    assert select(np.array([[0.25, 0.2, 0.0]]), np.array([BOX])).scores == pytest.approx([0.45])


def test_one_box_under_two_labels_is_one_detection():
    assert len(select(np.array([[0.9, 0, 0], [0, 0.8, 0]]), np.array([BOX, BOX]))) == 1


@pytest.mark.parametrize(("inner", "count"), [([0.6, 0, 0], 1), ([0.98, 0, 0], 2), ([0, 0.6, 0], 2)])
def test_a_box_inside_another_is_dropped_only_as_an_unsure_part_of_the_same_class(inner, count):
    assert len(select(np.array([[0.99, 0, 0], inner]), np.array([BOX, [0.2, 0.2, 0.1, 0.1]]))) == count


def seen(memory, identity, score, times=1):
    for _ in range(times):
        memory.add(FeatureCrop(np.eye(8)[[identity]], np.array(BOX), score))
    return [(int(crop.cells.argmax()), crop.score) for crop in memory.crops]


def test_only_a_frequent_object_enters_the_global_set_with_its_best_crop():
    memory = GlobalSet(frequency=2)
    assert seen(memory, 0, 0.9) == seen(memory, 0, 0.95) == seen(memory, 1, 0.99) == []
    assert seen(memory, 0, 0.8) == [(0, 0.95)]


def test_a_full_global_set_yields_only_to_a_surer_and_more_frequent_object():
    memory = GlobalSet(size=1, frequency=1)
    seen(memory, 0, 0.9, times=3)
    assert seen(memory, 1, 0.85, times=9) == seen(memory, 2, 0.95, times=3) == [(0, 0.9)]
    assert seen(memory, 2, 0.95) == [(2, 0.95)]


def test_a_full_pool_forgets_its_least_sure_candidate():
    memory = GlobalSet(pool_size=1, frequency=1)
    seen(memory, 0, 0.8)
    seen(memory, 1, 0.9)
    assert seen(memory, 0, 0.8) == []
    assert seen(memory, 1, 0.9) == [(1, 0.9)]
