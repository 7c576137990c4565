"""Describes a person's face: found by YuNet, aligned, checked for quality and embedded by SFace."""

from collections.abc import Iterable

import cv2
import numpy as np

from resight.models.arrays import Array, Picture, unit
from resight.models.faces import FaceNetworks
from resight.vision.detection.boxes import area, clipped, crop, intersection

MIN_SCORE = 0.7
"""YuNet must give a face at least this score."""
MIN_EYE_DISTANCE = 12
"""The eyes must be this many pixels of a keyframe apart. Lower uses more faces, and confuses more."""
MAX_YAW = 0.6
"""The nose may be this far from between the eyes, in eye distances."""
MIN_SHARPNESS = 0.15
"""The spread of a face's Laplacian must be at least this share of the spread of its brightness."""
SAME_TRACK_SIMILARITY = 0.3
"""Faces of one object are averaged only if they are this similar to its most typical one."""

_SEARCH_SIDE = 256
_MARGIN = 0.1
_HEAD_HEIGHT = 1.5
"""A head is sought this many of a box's widths down from its top."""
_INSIDE = 0.8


def describe_face(views: Iterable[tuple[Picture, Array, Array]], networks: FaceNetworks) -> Array | None:
    """Make one unit vector from views of a person: each a picture, their box and other people's boxes."""
    vectors = []
    for picture, box, others in views:
        face = _own_face(picture, box, others, networks)
        if face is not None and (aligned := _aligned_if_usable(picture, face, networks)) is not None:
            vectors.append(unit(networks.embed(aligned)))
    if not vectors:
        return None
    # A track can stray to someone else for a while, so only faces like the most typical one count.
    similarities = np.array(vectors) @ np.array(vectors).T
    typical = similarities[similarities.sum(1).argmax()] >= SAME_TRACK_SIMILARITY
    return unit(np.array(vectors)[typical].mean(0))


def _own_face(picture: Picture, box: Array, others: Array, networks: FaceNetworks) -> Array | None:
    """Return YuNet's row, in the picture's pixels, for the face that suits this person best of all."""
    size = np.array(picture.shape[1::-1])
    head = np.r_[box[:2] - _MARGIN * box[2:], box[2:] * (1 + 2 * _MARGIN)]
    head[3] = min(head[3], _HEAD_HEIGHT * head[2] * size[0] / size[1])
    head = clipped(head)
    pixels = crop(picture, head)
    scale = _SEARCH_SIDE / max(pixels.shape[:2])
    faces = networks.detect(cv2.resize(pixels, [max(round(side * scale), 1) for side in pixels.shape[1::-1]]))
    faces = faces[faces[:, -1] >= MIN_SCORE]
    faces[:, :-1] /= scale
    corner = np.floor(head[:2] * size)
    faces[:, :2] += corner
    faces[:, 4:-1] += np.tile(corner, 5)

    fits = _fit(faces[:, None, :4] / np.tile(size, 2), np.vstack([box, *others]))
    own = fits[:, 0] * (fits[:, 0] >= fits.max(1)) * area(faces[:, :4]) ** 0.5
    return faces[own.argmax()] if own.any() else None


def _fit(faces: Array, people: Array) -> Array:
    """Rate how well each face suits each box: inside it, and near its top and its middle."""
    inside = intersection(faces, people) >= _INSIDE * area(faces)
    sideways = (faces[..., 0] + faces[..., 2] / 2 - people[:, 0]) / people[:, 2] - 0.5
    below_top = (faces[..., 1] - people[:, 1]) / faces[..., 3] - 0.3
    return np.asarray(inside * np.exp(-4 * sideways**2 - below_top**2 / 2))


def _aligned_if_usable(picture: Picture, face: Array, networks: FaceNetworks) -> Picture | None:
    """Small, turned and blurred faces all look alike to the network."""
    right_eye, left_eye, nose = face[4:10].reshape(3, 2)
    across = left_eye - right_eye
    eye_distance = float(np.linalg.norm(across))
    if eye_distance < MIN_EYE_DISTANCE:
        return None
    if abs((nose - right_eye) @ across / eye_distance**2 - 0.5) > MAX_YAW:
        return None
    aligned = networks.align(picture, face)
    grey = cv2.resize(cv2.cvtColor(aligned, cv2.COLOR_BGR2GRAY), (56, 56), interpolation=cv2.INTER_AREA)
    sharpness = cv2.Laplacian(grey, cv2.CV_32F)[8:-8, 8:-8].std() / max(grey[8:-8, 8:-8].std(), 1)
    return aligned if sharpness >= MIN_SHARPNESS else None
