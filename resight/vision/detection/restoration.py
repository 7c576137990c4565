"""Undoes, for the networks, two effects that mislead them: split colour channels and turned hues."""

import cv2
import numpy as np

from resight.models.arrays import Array, Picture

SIDE = 256
"""Channels are compared at this many pixels along the long side. Compression keeps little finer colour."""
REACH = 12
"""A channel is looked for within this many of those pixels."""
ALIGNED_CORRELATION = 0.8
"""Channels whose edges correlate this well lie on each other, which spares ordinary pictures the search."""
MIN_GAIN = 0.15
"""A shift must raise the correlation by this much."""

_TO_YUV = np.array([[0.114, 0.587, 0.299], [0.5, -0.331, -0.169], [-0.081, -0.419, 0.5]])


def restored(picture: Picture, hue_rotation: float) -> Picture:
    """Return a keyframe with its channels aligned, and its hues turned back by so many degrees."""
    aligned = align_channels(picture)
    return turn_hues(aligned, -hue_rotation) if hue_rotation else aligned


def turn_hues(picture: Picture, degrees: float) -> Picture:
    cosine, sine = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    rotation = np.array([[1, 0, 0], [0, cosine, -sine], [0, sine, cosine]])
    return cv2.transform(picture, np.linalg.inv(_TO_YUV) @ rotation @ _TO_YUV)


def align_channels(picture: Picture) -> Picture:
    """Move the red and blue channels back onto the green one, if a glitch effect has shifted them."""
    scale = max(picture.shape[:2]) / SIDE
    if min(picture.shape[:2]) / scale < 4 * REACH:
        return picture
    small = cv2.resize(picture, None, fx=1 / scale, fy=1 / scale)
    blue, green, red = cv2.split(
        cv2.subtract(cv2.blur(small, (2, 2)), cv2.blur(small, (6, 6)), dtype=cv2.CV_32F)
    )
    shifts = [_shift(blue, green), np.zeros(2), _shift(red, green)]
    if not np.any(shifts):
        return picture
    return cv2.merge(
        [_moved(one, -scale * shift) for one, shift in zip(cv2.split(picture), shifts, strict=True)]
    )


def _shift(edges: Array, reference: Array) -> Array:
    """Return by how many pixels, across and down, one channel's edges lie beside another's."""
    if np.vdot(edges, reference) >= ALIGNED_CORRELATION * cv2.norm(edges) * cv2.norm(reference):
        return np.zeros(2)
    scores = cv2.matchTemplate(edges, reference[REACH:-REACH, REACH:-REACH], cv2.TM_CCORR_NORMED)
    _, best, _, place = cv2.minMaxLoc(scores)
    return np.subtract(place, REACH) if best >= scores[REACH, REACH] + MIN_GAIN else np.zeros(2)


def _moved(channel: Array, shift: Array) -> Array:
    return cv2.warpAffine(
        channel, np.c_[np.eye(2), shift], channel.shape[::-1], borderMode=cv2.BORDER_REPLICATE
    )
