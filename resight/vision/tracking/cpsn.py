"""The Cross-layer Pointwise Siamese Network (Qiu et al. 2021, section 3.2), on the detector's own maps."""

from collections.abc import Mapping

import numpy as np

from resight.models.arrays import Array, Map, unit
from resight.models.heads import Heads
from resight.settings.vision import CpsnSettings
from resight.vision.detection.boxes import pool_cells

GRID = (6, 3)
"""A box is cut into this many rows and columns of cells."""
TOP_RESPONSES = 18
"""This many of the best responses count. Fewer forgives more occlusion, and confuses more strangers."""


def appearances(maps: Mapping[int, Map], boxes: Array, settings: CpsnSettings) -> Array:
    """Pool the maps under each box: boxes × stages × cells × channels. With CPSN off there are no stages."""
    if not settings.enabled:
        return np.empty((len(boxes), 0, 0, 0), np.float32)
    return np.stack([pool_cells(maps[stage], boxes, *GRID) for stage in settings.stages], axis=1)


def projected(cells: Array, heads: Heads) -> Array:
    """Pass the cells through each stage's trained 1 × 1 projection, if there are any."""
    return unit(cells @ heads["stages"]) if "stages" in heads and cells.size else cells


def similarity(first: Array, second: Array, settings: CpsnSettings) -> Array:
    """Return the similarity of each pair of appearances, taken in step, from -1 to 1.

    Only the best pointwise responses count, which leaves out background and the parts that changed.
    """
    if settings.cross_layer:
        first, second = first[:, :, None], second[:, None]
    responses = first @ second.swapaxes(-1, -2)  # Equations 4 and 5
    responses = responses.reshape(len(first), -1, responses.shape[-1] ** 2)
    count = min(TOP_RESPONSES, responses.shape[-1])
    return np.asarray(np.partition(responses, -count)[..., -count:].mean((1, 2)))  # Equation 6
