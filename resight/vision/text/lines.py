"""Turns the detector's map into the corners of lines, and cuts each line out level."""

import cv2
import numpy as np

from resight.models.arrays import Array, Picture
from resight.models.text_reader import LINE_HEIGHT

MIN_PIXEL_LIKELIHOOD = 0.25
MIN_MEAN_LIKELIHOOD = 0.45
UNCLIP_RATIO = 1.7
"""The detector marks only a line's core, which is widened by this times its area over its perimeter."""
MIN_HEIGHT = 6
"""A line of fewer pixels cannot be read."""
MAX_WIDTH = 40 * LINE_HEIGHT
UPRIGHT_RATIO = 1.5
"""A box that is this many times as high as wide holds a line that runs up or down."""
MIN_LENGTH = 1.2
"""A line of fewer of its own heights is a lone character, which is nearly always a false detection."""
MAX_GAP = 1.5
"""Words in a row are one line if they are at most this many of their heights apart."""
END_MARGIN = 0.3
"""A line is lengthened by this many of its heights at each end, where the detector often drops a letter."""


def find_lines(likelihoods: Array) -> list[Array]:
    """Return each line's four corners, clockwise from its top left."""
    cores = (likelihoods > MIN_PIXEL_LIKELIHOOD).astype(np.uint8)
    contours, hierarchy = cv2.findContours(cores, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    lines = []
    for number, contour in enumerate(contours):
        is_hole = hierarchy[0, number, 3] >= 0
        if is_hole or _mean_within(likelihoods, cv2.convexHull(contour)) < MIN_MEAN_LIKELIHOOD:
            continue
        centre, sides, angle = cv2.minAreaRect((contour + 0.5).astype(np.float32))
        width, height = np.add(sides, 1)
        margin = 2 * UNCLIP_RATIO * width * height / (2 * (width + height))
        if min(width, height) + margin >= MIN_HEIGHT:
            lines.append(_in_reading_order(cv2.boxPoints((centre, (width + margin, height + margin), angle))))
    return [_lengthened(each) for each in _joined(lines) if np.divide(*sides_of(each)) >= MIN_LENGTH]


def cut_out(picture: Picture, corners: Array) -> Picture:
    """Return a line as the recogniser takes it."""
    length, height = sides_of(corners)
    width = int(np.clip(LINE_HEIGHT * length / height, 1, MAX_WIDTH))
    level = np.array([[0, 0], [width, 0], [0, LINE_HEIGHT]], np.float32)
    transform = cv2.getAffineTransform(corners[[0, 1, 3]] - 0.5, level - 0.5)
    return cv2.warpAffine(
        picture, transform, (width, LINE_HEIGHT), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE
    )


def sides_of(corners: Array) -> tuple[float, float]:
    """Return a line's length and height."""
    length, height = np.linalg.norm(corners[[1, 3]] - corners[0], axis=1).tolist()
    return length, height


def _mean_within(likelihoods: Array, hull: Array) -> float:
    x, y, width, height = cv2.boundingRect(hull)
    mask = cv2.fillConvexPoly(np.zeros((height, width), np.uint8), hull - np.array([x, y], np.int32), (1,))
    return float(cv2.mean(likelihoods[y : y + height, x : x + width], mask)[0])


def _in_reading_order(corners: Array) -> Array:
    """Begin clockwise corners with the side that points most to the right, or else downwards."""
    sides = np.roll(corners, -1, axis=0) - corners
    corners = np.roll(corners, -int(np.argmax(sides[:, 0] / np.linalg.norm(sides, axis=1))), axis=0)
    length, height = sides_of(corners)
    return np.roll(corners, -1, axis=0) if height > UPRIGHT_RATIO * length else corners


def _joined(parts: list[Array]) -> list[Array]:
    """Join the parts of each row. The detector splits a line wherever its letters are far apart."""
    lines: list[Array] = []
    for part in sorted(parts, key=lambda corners: corners[:, 0].min()):
        for number, line in enumerate(lines):
            if _continues_row(line, part):
                lines[number] = _in_reading_order(cv2.boxPoints(cv2.minAreaRect(np.vstack([line, part]))))
                break
        else:
            lines.append(part)
    return lines


def _continues_row(line: Array, part: Array) -> bool:
    (length, height), (_, part_height) = sides_of(line), sides_of(part)
    axes = np.stack([(line[1] - line[0]) / length, (line[3] - line[0]) / height])
    along, across = axes @ (part - line.mean(axis=0)).T
    lower, higher = sorted((height, part_height))
    return bool(
        higher < 1.7 * lower
        and np.abs(across).max() < 0.5 * higher + 0.3 * lower
        and along.mean() > 0
        and along.min() - length / 2 < MAX_GAP * higher
    )


def _lengthened(corners: Array) -> Array:
    length, height = sides_of(corners)
    margin = (corners[1] - corners[0]) * END_MARGIN * height / length
    return np.asarray(corners + np.outer([-1, 1, 1, -1], margin), np.float32)
