"""How the camera moved between two keyframes."""

import cv2
import numpy as np

from resight.models.arrays import Array, Map, on_host
from resight.vision.detection.boxes import crop
from resight.vision.detection.cells import unit

STILL = np.eye(2, 3)
_FEWEST_AGREEING_CELLS = 12


def camera_motion(before: Map, after: Map, moving: Array) -> Array:
    """The affine map, in 0..1, that takes the earlier background to the later.

    Cells of two feature maps are paired with their best likeness anywhere, so a jump of half the
    picture is found as surely as a small one. Cells under the `moving` boxes are left out.
    """
    rows, columns, _ = before.shape
    background = np.indices((rows, columns)).sum(0) % 2 == 0
    for box in moving:
        crop(background, box)[:] = False
    sources = np.argwhere(background)
    if len(sources) < _FEWEST_AGREEING_CELLS:
        return STILL
    best = on_host((before[background] @ unit(after).reshape(-1, after.shape[2]).T).argmax(1))
    targets = np.stack(np.divmod(best, after.shape[1]), axis=1)
    earlier = sources[:, ::-1] + 0.5
    later = (targets[:, ::-1] + 0.5) * (columns, rows) / after.shape[1::-1]
    motion, agreeing = cv2.estimateAffinePartial2D(earlier, later, ransacReprojThreshold=1.2)
    if motion is None or agreeing.sum() < max(_FEWEST_AGREEING_CELLS, len(sources) / 6):
        return STILL
    if not 0.5 < np.linalg.det(motion[:, :2]) < 2:
        return STILL
    return np.asarray(motion * [columns, rows, 1] / [[columns], [rows]])
