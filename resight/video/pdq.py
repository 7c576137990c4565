"""PDQ, the 256-bit perceptual hash that platforms share (github.com/facebook/ThreatExchange).

A picture is shrunk to 64 × 64 samples, and reduced to 16 × 16 cosine coefficients. Each bit says
whether one coefficient lies above their median.
"""

from functools import lru_cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

HASH_BYTES = 32
MATCH_DISTANCE = 31
"""Bits by which two hashes of one picture may differ, as the reference advises."""
MIN_QUALITY = 50
"""A hash of lower quality rests on too little detail to be trusted, as the reference advises."""

_SIDE, _FREQUENCIES = 64, np.arange(1, 17)
_COSINES = np.sqrt(2 / _SIDE) * np.cos(np.pi / _SIDE * np.outer(_FREQUENCIES, np.arange(_SIDE) + 0.5))


def downsample(grey: Array, reduction: int = 1) -> Array:
    """Give the reference's 64 × 64 samples of a picture as it is, mirrored, upside down, and both.

    Its filter leans to one side, so a mirrored picture's samples are not the mirrored samples, and their hash
    may differ by 30 bits. The filter depends on the picture's size too, so `reduction` says by what factor
    the picture has been shrunk already.
    """
    samples = grey
    for _axis in range(2):
        lines, weights = _jarosz_taps(len(samples), reduction)
        filtered = weights @ samples[lines].astype(np.float32)
        samples = cv2.transpose(filtered.reshape(2 * _SIDE, -1))
    return np.array([samples[::down, ::across] for down in (2, -2) for across in (2, -2)])


@lru_cache(maxsize=256)
def _jarosz_taps(length: int, reduction: int) -> tuple[Array, Array]:
    """The lines around each sample, and their weights in it and in its counterpart from the other end.

    They are those of two box filters, which are cut short at the edges.
    """
    full = length * reduction
    window = -(-full // (2 * _SIDE))
    box = np.arange(window) - (window - 1) // 2
    lines, weights = (2 * np.arange(_SIDE)[:, None] + 1) * full // (2 * _SIDE), np.ones((_SIDE, 1))
    for _pass in range(2):
        lines = lines[..., None] + box
        is_inside = (lines >= 0) & (lines < full)
        weights = weights[..., None] * is_inside / is_inside.sum(-1, keepdims=True).clip(1)
    lines = lines.reshape(_SIDE, -1).clip(0, full - 1) // reduction
    lines = np.stack([lines, length - 1 - lines[::-1]], axis=1)
    first = lines.min((1, 2), keepdims=True)
    count = (lines - first).max() + 1
    places = lines - first + count * np.arange(2 * _SIDE).reshape(_SIDE, 2, 1)
    weights = weights.reshape(_SIDE, -1)
    taps = np.bincount(places.ravel(), np.hstack([weights, weights[::-1]]).ravel(), 2 * _SIDE * count)
    lines = np.minimum(first + np.arange(count), length - 1)
    return lines, taps.reshape(_SIDE, 2, 1, count).astype(np.float32)


def coefficients(samples: Array) -> Array:
    """The 16 × 16 coefficients, less their median, so that their signs are the hash's bits."""
    values = _COSINES @ samples @ _COSINES.T
    medians = np.partition(values.reshape(*values.shape[:-2], -1), 127)[..., 127]
    return np.asarray(values - medians[..., None, None])


def quality(samples: Array) -> int:
    """How much detail a hash rests on, from 0 to 100."""
    percents = samples * np.float32(100 / 255)
    steps = cv2.absdiff(percents[1:], percents[:-1]), cv2.absdiff(percents[:, 1:], percents[:, :-1])
    return min(100, int(sum(np.floor(each).sum() for each in steps)) // 90)


def pack(bits: Array) -> Array:
    """Turn grids of 16 × 16 bits into hashes, whose bytes are in the order of the reference's text form."""
    return np.packbits(bits.reshape(*bits.shape[:-2], 8 * HASH_BYTES)[..., ::-1], axis=-1)


def unpack(hashes: Array) -> Array:
    """Turn hashes back into grids of 16 × 16 bits."""
    return np.unpackbits(hashes, axis=-1)[..., ::-1].reshape(*hashes.shape[:-1], 16, 16).astype(bool)


def distance(first: Array, second: Array) -> Array:
    """The Hamming distances between hashes, which broadcast against each other."""
    return count_bits(first ^ second)


def count_bits(hashes: Array) -> Array:
    return np.asarray(np.bitwise_count(np.ascontiguousarray(hashes).view(np.uint64)).sum(-1, dtype=np.int16))


def variants(hashes: Array, flipped: Array) -> Array:
    """From the hashes of pictures and of their three flips, give all eight orientations and the negative."""
    upright = np.concatenate([hashes[..., None, :], flipped], axis=-2)
    return np.concatenate([upright, pack(unpack(upright).swapaxes(-1, -2)), ~hashes[..., None, :]], axis=-2)
