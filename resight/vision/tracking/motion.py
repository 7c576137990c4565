"""Predicts where a box will be, from its own motion and the camera's.

The filter is DeepSort's constant-velocity Kalman filter, in seconds, so keyframes may come at any interval.
"""

import cv2
import numpy as np

from resight.models.arrays import Array, Map, on_host, unit
from resight.vision.detection.boxes import crop

# Each pair holds standard deviations: of a box's place, in box sizes, and of the logarithm of its size.
BOX_NOISE = (0.13, 0.22)
"""The detector's boxes are this noisy."""
FIRST_SPEED = (1.2, 0.2)
"""A new object may move this much in a second. Higher follows faster objects, and swaps more neighbours."""
ACCELERATION = (0.7, 0.2)
"""An object's speed may change this much in a second."""

STILL = np.eye(2, 3)
_MIN_INLIERS = 12


def measure(boxes: Array) -> Array:
    """Return each box's centre and the logarithm of its size, in which growing and shrinking are alike."""
    return np.concatenate([boxes[..., :2] + boxes[..., 2:] / 2, np.log(boxes[..., 2:])], axis=-1)


class KalmanFilter:
    """Filters the four measures of a box independently. Noise is in proportion to the box's size."""

    def __init__(self, box: Array) -> None:
        self._position, self._velocity = measure(box).astype(float), np.zeros(4)
        self._position_variance = self._variance(BOX_NOISE)
        self._velocity_variance = self._variance(FIRST_SPEED)
        self._covariance = np.zeros(4)

    def predict(self, elapsed_s: float, camera: Array) -> None:
        self._position += self._velocity * elapsed_s
        self._position[:2] = camera[:, :2] @ self._position[:2] + camera[:, 2]
        self._position[2:] += np.log(camera[0, 0] * camera[1, 1] - camera[0, 1] * camera[1, 0]) / 2

        jolt = self._variance(ACCELERATION) * elapsed_s
        self._position_variance += elapsed_s * (
            2 * self._covariance + elapsed_s * (self._velocity_variance + jolt / 3)
        )
        self._covariance += elapsed_s * (self._velocity_variance + jolt / 2)
        self._velocity_variance += jolt

    def surprise(self, boxes: Array) -> Array:
        """Return how unlikely each box is as the next: zero for a sure and exact prediction.

        Tails are heavy, because a half-hidden object's box jumps. A vague prediction pays for its
        vagueness, which does the work of DeepSort's matching cascade.
        """
        noise = self._variance(BOX_NOISE)
        spread = self._position_variance + noise
        distances = (measure(boxes) - self._position) ** 2 / spread
        return np.asarray((2.5 * np.log1p(distances / 4) + np.log(spread / noise) / 2).sum(-1))

    def update(self, box: Array) -> None:
        spread = self._position_variance + self._variance(BOX_NOISE)
        position_gain, velocity_gain = self._position_variance / spread, self._covariance / spread
        error = measure(box) - self._position
        self._position += position_gain * error
        self._velocity += velocity_gain * error
        self._velocity[2:] = 0  # A change of size rarely goes on.
        self._velocity_variance -= velocity_gain * self._covariance
        self._covariance *= 1 - position_gain
        self._position_variance *= 1 - position_gain

    def _variance(self, deviations: tuple[float, float]) -> Array:
        size = np.exp(self._position[2:].mean())
        place, scale = deviations
        return np.square([place * size, place * size, scale, scale])


def camera_motion(before: Map, after: Map, moving: Array) -> Array | None:
    """Estimate the affine map, in coordinates from 0 to 1, that takes the earlier background to the later.

    Cells of two feature maps are paired with the most similar one anywhere, so a jump of half the
    picture is found as surely as a small one. Cells under the `moving` boxes are left out.
    Return None if the backgrounds do not agree, or too little of them shows.
    """
    rows, columns, _ = before.shape
    background = np.indices((rows, columns)).sum(0) % 2 == 0
    for box in moving:
        crop(background, box)[:] = False
    sources = np.argwhere(background)
    if len(sources) < _MIN_INLIERS:
        return None
    best = on_host((before[background] @ unit(after).reshape(-1, after.shape[2]).T).argmax(1))
    targets = np.stack(np.divmod(best, after.shape[1]), axis=1)
    earlier = sources[:, ::-1] + 0.5
    later = (targets[:, ::-1] + 0.5) * (columns, rows) / after.shape[1::-1]
    motion, inliers = cv2.estimateAffinePartial2D(earlier, later, ransacReprojThreshold=1.2)
    if motion is None or inliers.sum() < max(_MIN_INLIERS, len(sources) / 6):
        return None
    if not 0.5 < np.linalg.det(motion[:, :2]) < 2:
        return None
    return np.asarray(motion * [columns, rows, 1] / [[columns], [rows]])
