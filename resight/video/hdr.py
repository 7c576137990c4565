"""Maps HDR pictures (BT.2100) to ordinary ones. FFmpeg can too, but takes seconds to set that up."""

from functools import cache
from typing import Any

import cv2
import numpy as np
from av.video.reformatter import ColorTrc
from numpy.typing import NDArray

HDR_TRANSFERS = (ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67)
WHITE_NITS = 203
"""The brightness of white paper in an HDR picture."""
KNEE = 0.6
"""Light up to this share of white is kept as it is. All above it is squeezed into the rest."""
GAMMA = 2.2
BT2020_TO_BT709 = np.array(  # linear light, in BGR order
    [[1.1187, -0.1006, -0.0182], [-0.0083, 1.1329, -0.1246], [-0.0728, -0.5876, 1.6605]], np.float32
)


def tone_map(bgr48: NDArray[Any], transfer: int) -> NDArray[Any]:
    """Turn 16-bit PQ or HLG pixels into 8-bit BT.709 ones."""
    light = np.maximum(cv2.transform(_light_table(transfer).take(bgr48), BT2020_TO_BT709), 0)
    excess = np.maximum(light - KNEE, 0)
    light += excess * (1 - KNEE) / (excess + 1 - KNEE) - excess
    return cv2.convertScaleAbs(light ** (1 / GAMMA), alpha=255)


@cache
def _light_table(transfer: int) -> NDArray[np.float32]:
    """Light on the screen, in multiples of white, for each 16-bit signal."""
    signal = np.linspace(0, 1, 1 << 16)
    if transfer == ColorTrc.SMPTE2084:
        root = signal ** (1 / 78.84375)
        nits = 10_000 * (np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)) ** (
            1 / 0.1593017578
        )
    else:
        bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        nits = 1000 * np.where(signal <= 0.5, signal**2 / 3, bright) ** 1.2
    return np.asarray(nits / WHITE_NITS, np.float32)
