import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from resight.vision.detection.boxes import clipped, crop, interpolate, iou, pool_cells

seeded = settings(derandomize=True, deadline=None, max_examples=60)
boxes = st.tuples(*[st.floats(-0.2, 1.1)] * 2, *[st.floats(0.001, 1)] * 2).map(np.array)


def test_overlap_of_a_half_shifted_box_is_a_third():
    assert iou(np.array([0, 0, 0.4, 0.2]), np.array([0.2, 0, 0.4, 0.2])) == pytest.approx(1 / 3)


@seeded
@given(boxes, boxes)
def test_overlap_is_symmetric_and_whole_only_with_itself(first, second):
    assert iou(first, second) == iou(second, first) <= 1 + 1e-9
    assert iou(first, first) == pytest.approx(1)


@seeded
@given(boxes)
def test_any_box_crops_to_some_pixels_and_pools_to_unit_cells(box):
    feature_map = np.random.default_rng(0).normal(size=(9, 16, 8)).astype(np.float32)
    assert crop(feature_map, box).size
    cells = pool_cells(feature_map, clipped(box)[None], 6, 3)
    assert np.linalg.norm(cells, axis=-1) == pytest.approx(np.ones((1, 18)), abs=1e-4)


def test_cells_hold_what_lies_under_them():
    quarters = np.kron(np.eye(4).reshape(2, 2, 4), np.ones((5, 8, 1))).astype(np.float32)
    assert pool_cells(quarters, np.array([[0, 0, 1.0, 1.0]]), 2, 2)[0] == pytest.approx(np.eye(4))


def test_a_tracklet_is_linear_between_its_boxes_and_absent_outside_them():
    found = interpolate(
        np.array([1, 2]), np.array([[0, 0, 0.2, 0.2], [0.4, 0, 0.4, 0.2]]), np.array([0.9, 1.5])
    )
    assert found == pytest.approx(np.array([[0, 0, 0, 0], [0.2, 0, 0.3, 0.2]]))
