"""Measures of a stack of thumbnails that tell a gradual transition from motion."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise

import cv2
import numpy as np

from resight.video.likeness import changed_pixels, detail
from resight.video.picture import Pixels

FLOW_SIZE = (48, 48)
MIN_SHIFT_CONFIDENCE = 0.25
"""Unrelated pictures reach about two thirds of this in phase correlation."""


def detour(stack: Pixels) -> float:
    """How far the pictures stray from lying, pixel by pixel, between the first and the last.

    Near 0 in a dissolve or a wipe of any shape, and near 1 when things move.
    """
    small = np.stack(
        [cv2.resize(each, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA) for each in stack]
    )
    first, last = small[0], small[-1]
    ways = [cv2.norm(first, via, cv2.NORM_L1) + cv2.norm(via, last, cv2.NORM_L1) for via in _middle(small)]
    return float(np.mean(ways) / max(cv2.norm(first, last, cv2.NORM_L1), 1) - 1)


def replaced(stack: Pixels) -> float:
    """The share of the change from first to last that is left when each point is followed as it moves."""
    pictures = [cv2.resize(picture, FLOW_SIZE) for picture in stack]
    change: Pixels = np.zeros(pictures[0].shape, np.float32)
    carries = _carries([picture[..., 0].copy() for picture in pictures])
    for (old, new), carry in zip(pairwise(pictures), carries, strict=True):
        change = carry(change - old) + new
    return float(np.abs(change).sum() / max(cv2.norm(pictures[0], pictures[-1], cv2.NORM_L1), 1))


def surviving_shapes(stack: Pixels) -> float:
    """How well the first picture's shapes, followed as they move, fit the last one's, in any light.

    Near 0 where another scene takes over, and far higher where only light and colour change.
    """
    stack = np.stack([cv2.resize(picture, FLOW_SIZE) for picture in stack])
    shapes = [_shapes(picture) for picture in stack]
    carried = shapes[0]
    for carry in _carries([cv2.convertScaleAbs(each, alpha=50, beta=128) for each in shapes]):
        carried = carry(carried)
    # Captions and logos outlast a real transition too.
    changed = changed_pixels(stack[0], stack[-1])
    first, last = carried * changed, shapes[-1] * changed
    return float(np.vdot(first, last) / max(cv2.norm(first) * cv2.norm(last), 1e-6))


def _shapes(yuv: Pixels) -> Pixels:
    """Detail, at the same contrast everywhere."""
    fine = detail(yuv)
    return np.asarray(fine / np.sqrt(cv2.blur(fine * fine, (9, 9)).clip(0) + 1))


def _carries(greys: Sequence[Pixels]) -> Iterator[Callable[[Pixels], Pixels]]:
    """For each step, what moves anything that lies on one picture to where it is in the next."""
    optical_flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    optical_flow.setFinestScale(0)
    grid = np.indices(FLOW_SIZE, np.float32).T.copy()
    for old, new in pairwise(greys):
        origins = grid + optical_flow.calc(new, old, np.empty(0, np.float32))
        yield partial(
            cv2.remap,
            map1=origins,
            map2=None,
            interpolation=cv2.INTER_LINEAR,
            borderMode=cv2.BORDER_REPLICATE,
        )


def camera_travel(stack: Pixels) -> float:
    """How many widths or heights the whole picture moves. A slide moves it by one."""
    shift = np.zeros(2)
    for old, new in pairwise(detail(picture) for picture in stack):
        step, confidence = cv2.phaseCorrelate(old, new)
        if confidence > MIN_SHIFT_CONFIDENCE:
            shift += step
    return float(np.abs(shift / stack.shape[2:0:-1]).max())


def least_detail(stack: Pixels) -> float:
    """The least detail in the pictures, against that at the ends. Blending two scenes halves it."""
    # Captions that stay put would count as detail, and so would their surroundings.
    changed = cv2.erode(changed_pixels(stack[0], stack[-1]).view(np.uint8), np.ones((3, 3), np.uint8))
    energy = np.array([cv2.norm(detail(picture) * changed, cv2.NORM_L2SQR) for picture in stack]) + 1
    return float((energy / np.linspace(energy[0], energy[-1], len(energy))).min())


def seam(stack: Pixels) -> float:
    """How clearly a straight edge sweeps across the pictures, as in a slide: the share of its length seen."""
    ridges = [_ridges(pictures) for pictures in (stack, stack.swapaxes(1, 2))]
    return max(_sweep(along) for ridge in ridges for along in (ridge, ridge[:, ::-1]))


def _ridges(stack: Pixels) -> Pixels:
    """For each picture and column, the share of the rows with an edge there that does not stay there."""
    step = np.abs(stack[:, :, 2:].astype(np.int16) - stack[:, :, :-2])
    step = step[..., 0] + step[..., 1] + step[..., 2]
    shares = (step[..., 2:-2] > 1.5 * np.maximum(step[..., :-4], step[..., 4:]) + 6).mean(1)
    return np.asarray(np.maximum(shares - np.median(shares, axis=0), 0))


def _sweep(ridges: Pixels) -> float:
    """The mean strength along the best path that keeps moving to the right."""
    stride = max(1, ridges.shape[1] // (3 * len(ridges)))
    middle = _middle(ridges)
    best = middle[0]
    for ridge in middle[1:]:
        best = ridge + np.concatenate([np.zeros(stride), np.maximum.accumulate(best)[:-stride]])
    return float(best.max() / len(middle))


def _middle(stack: Pixels) -> Pixels:
    """The middle half of a span, where a transition is surely under way."""
    margin = max(1, len(stack) // 4)
    return stack[margin:-margin]
