"""PDQ, the 256-bit perceptual hash that platforms share (github.com/facebook/ThreatExchange).

A picture is shrunk to 64 × 64 samples, and reduced to 16 × 16 cosine coefficients. Each bit says
whether one coefficient lies above their median.
"""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

HASH_BYTES = 32
MATCH_DISTANCE = 31
"""Bits by which two hashes of one picture may differ, as the reference advises."""

_SIDE, _FREQUENCIES = 64, np.arange(1, 17)
_COSINES = np.sqrt(2 / _SIDE) * np.cos(np.pi / _SIDE * np.outer(_FREQUENCIES, np.arange(_SIDE) + 0.5))


def downsample(grey: Array) -> Array:
    """Shrink a picture of about a keyframe's size, or less, to 64 × 64 samples.

    Averages take the place of the reference's two box filters, which lean half a pixel to one side. Hashes
    differ from the reference's about as much as its own do between two sizes of one picture.
    """
    samples: Array = cv2.resize(grey, (4 * _SIDE, 4 * _SIDE)).astype(np.float32)
    for _ in range(2):  # halving is many times faster than averaging by any other factor
        samples = cv2.resize(samples, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return samples


def coefficients(samples: Array) -> Array:
    """The 16 × 16 coefficients, less their median, so that their signs are the hash's bits."""
    values = _COSINES @ samples @ _COSINES.T
    return np.asarray(values - np.partition(values, 127, axis=None)[127])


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


def variants(hashes: Array) -> Array:
    """For each hash, those of its picture in all eight orientations and as a negative, to within a few bits.

    Mirroring changes the signs of the odd frequencies, and the median is close to zero.
    """
    bits, odd = unpack(hashes), _FREQUENCIES % 2 == 1
    flipped = [bits ^ across ^ down for across in (False, odd) for down in (False, odd[:, None])]
    return pack(np.stack([*flipped, *(each.swapaxes(-1, -2) for each in flipped), ~bits], axis=-3))
