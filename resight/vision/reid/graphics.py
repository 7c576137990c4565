"""Finds the graphics in one grey picture: lettering, the borders of panels, and where there is no photograph.

Lengths are in the pixels of a picture whose long side is `SIDE`.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from resight.models.arrays import Array

SIDE = 480

SHARP_LEVELS = 60
"""Lettering and the edges of an overlay stand out by this many grey levels."""

STROKE_WIDTH = 11
"""Strokes of lettering are narrower than this."""
MIN_STROKES = 5
"""A line of lettering has at least this many strokes side by side."""
MAX_CLUTTER = 0.5
"""The rows beside a line hold less than this share of its density of strokes, unlike foliage or gravel."""
INK_LEVELS = 20
"""Pure ink is within this many grey levels of white or black, which print in a photograph seldom is."""
_LETTER_GAP = 13
_MIN_LINE_HEIGHT = 5
_MIN_LINE_ASPECT = 2.5
_MIN_LINE_FILL = 0.5
_STROKES_PER_SQUARE = 0.7

_TEXTURE_LEVELS = 2
_TEXTURE_PATCH = 9


@dataclass(frozen=True)
class Border:
    """A panel's border is a step that runs along one row or column, with one colour on one of its sides."""

    length: int
    step_levels: int
    flat_levels: int


CLEAR_BORDER, FAINT_BORDER = Border(121, 20, 3), Border(81, 8, 6)


@dataclass(frozen=True)
class TextLine:
    place: tuple[slice, slice]
    strokes: Array
    """This marks the ink within its place."""
    is_pure: bool
    """Its ink is pure white or black."""


def find_lettering(grey: Array) -> list[TextLine]:
    """Find level lines of thin, sharp strokes, light on dark and dark on light, in any script."""
    lines = []
    for picture in grey, 255 - grey:
        strokes = _morph(picture, cv2.MORPH_TOPHAT, STROKE_WIDTH, STROKE_WIDTH) > SHARP_LEVELS
        joined = _morph(_morph(strokes, cv2.MORPH_CLOSE, 1, _LETTER_GAP), cv2.MORPH_OPEN, 3, 9)
        for contour in cv2.findContours(joined, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
            left, top, width, height = cv2.boundingRect(contour)
            place = np.s_[top : top + height, left : left + width]
            is_shaped = height >= _MIN_LINE_HEIGHT and width >= _MIN_LINE_ASPECT * height
            if is_shaped and joined[place].mean() >= _MIN_LINE_FILL and _is_written(strokes, place):
                ink = np.sort(picture[place][strokes[place]])
                lines.append(TextLine(place, strokes[place], ink[len(ink) * 4 // 5] >= 255 - INK_LEVELS))
    return lines


def _is_written(strokes: Array, place: tuple[slice, slice]) -> bool:
    own, (rows, columns) = strokes[place], place
    height, width = own.shape
    crossings = np.count_nonzero(own[:, 1:] > own[:, :-1]) / height
    band = strokes[max(rows.start - 2, 0) : rows.stop + 2, columns]
    beside = (np.count_nonzero(band) - np.count_nonzero(own)) / max(band.size - own.size, 1)
    enough = max(MIN_STROKES, _STROKES_PER_SQUARE * width / height)
    return bool(crossings >= enough and beside < MAX_CLUTTER * own.mean())


def find_borders(grey: Array, sort: Border) -> Array:
    """Mark the straight borders of panels and bars."""
    return np.asarray(_level_borders(grey, sort) | _level_borders(cv2.transpose(grey), sort).T)


def _level_borders(grey: Array, sort: Border) -> Array:
    marked = np.zeros(grey.shape, bool)
    if len(grey) > 3:  # a border may be blurred over two rows
        steps = _morph(cv2.absdiff(grey[:-3], grey[3:]) > sort.step_levels, cv2.MORPH_ERODE, 1, sort.length)
        if len(rows := np.flatnonzero(steps.any(1))):
            spreads = (_morph(grey[side], cv2.MORPH_GRADIENT, 1, sort.length) for side in (rows, rows + 3))
            found = (steps[rows] > 0) & (np.minimum(*spreads) <= sort.flat_levels)
            marked[rows + 1] = _morph(found, cv2.MORPH_DILATE, 1, sort.length)
    return marked


def find_sharp_edges(grey: Array) -> Array:
    return _morph(grey, cv2.MORPH_GRADIENT, 3, 3) > SHARP_LEVELS


def find_texture(grey: Array) -> Array:
    """Mark the patches with a photograph's detail. A fill, a gradient, a blur or a lone edge has none."""
    solid = cv2.medianBlur(np.ascontiguousarray(grey[::2, ::2]), 3)
    rough = cv2.absdiff(solid, cv2.blur(solid, (5, 5))) >= _TEXTURE_LEVELS
    patches = _morph(_morph(rough, cv2.MORPH_CLOSE, 3, 3), cv2.MORPH_OPEN, _TEXTURE_PATCH, _TEXTURE_PATCH)
    return cv2.resize(patches, grey.shape[::-1], interpolation=cv2.INTER_NEAREST) > 0


def _morph(picture: Array, operation: int, rows: int, columns: int) -> Array:
    return cv2.morphologyEx(picture.view(np.uint8), operation, np.ones((rows, columns), np.uint8))
