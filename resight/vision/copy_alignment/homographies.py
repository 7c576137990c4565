"""Homographies: 3 × 3 maps between pictures, each of which spans 0..1 in both directions."""

import cv2
import numpy as np

from resight.models.arrays import Array

CORNERS = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], float)
MIRROR = np.array([[-1, 0, 1], [0, 1, 0], [0, 0, 1]], float)
ROTATE_90 = np.array([[0, -1, 1], [1, 0, 0], [0, 0, 1]], float)
ORIENTATIONS = [
    np.linalg.matrix_power(ROTATE_90, rotations) @ flip
    for flip in (np.eye(3), MIRROR)
    for rotations in range(4)
]


def onto(box: Array) -> Array:
    """The homography from a whole picture to a box of left, top, right and bottom."""
    left, top, right, bottom = box
    return np.array([[right - left, 0, left], [0, bottom - top, top], [0, 0, 1]])


def apply(homography: Array, points: Array) -> Array:
    return np.asarray(cv2.perspectiveTransform(points[None], homography)[0])


def outline(box: Array) -> Array:
    return apply(onto(box), CORNERS)


def area(polygon: Array) -> float:
    return cv2.contourArea(polygon.astype(np.float32))


def overlap(homography: Array, box: Array, other_box: Array) -> Array | None:
    """The polygon within `box` that the homography takes into `other_box`, if there is one."""
    polygon = outline(box)
    x, y, depth = homography
    left, top, right, bottom = other_box
    for edge in (x - left * depth, right * depth - x, y - top * depth, bottom * depth - y):
        polygon = _clipped(polygon, polygon @ edge[:2] + edge[2])
        if len(polygon) < 3:
            return None
    return polygon


def _clipped(polygon: Array, heights: Array) -> Array:
    """The part above zero. OpenCV's intersection of polygons fails where their edges nearly coincide."""
    kept = []
    for at in range(len(polygon)):
        if (heights[at - 1] > 0) != (heights[at] > 0):
            kept.append(
                polygon[at] + (polygon[at - 1] - polygon[at]) * heights[at] / (heights[at] - heights[at - 1])
            )
        if heights[at] > 0:
            kept.append(polygon[at])
    return np.array(kept)


def slopes(homography: Array, point: Array) -> Array:
    """The 2 × 2 linear map that the homography comes to near a point."""
    x, y, depth = homography @ [*point, 1]
    return np.asarray((homography[:2, :2] - np.outer([x, y], homography[2, :2]) / depth) / depth)


def from_pixels(width: int, height: int) -> Array:
    """The homography from OpenCV's pixel coordinates, in which a pixel's centre is a whole number."""
    return np.array([[1 / width, 0, 0.5 / width], [0, 1 / height, 0.5 / height], [0, 0, 1]])
