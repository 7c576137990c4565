"""Sharpens a rough mapping by comparing the strips pixel for pixel, in Gauss-Newton steps."""

from dataclasses import replace

import cv2
import numpy as np

from resight.models.arrays import Array
from resight.vision.copy_alignment import stacks
from resight.vision.copy_alignment.overlay import Mapping, Overlay

REACH = 0.2
"""How far a picture may be out of place, as a share of its sides."""
MISFIT = 0.3
"""Where textures differ by this mean square, as under a sticker, a pixel has half the say."""
DAMPING = 2e-5
"""Holds back the terms that the pictures say little about, such as the timing of a still."""
OWN_STEPS = 2
"""Steps for a picture's own warp, after its shift is found."""
SAMPLED_TICKS = 10
"""A mapping is fitted to so many ticks of a stretch."""


def register_each(overlay: Overlay, mine: Array, other_ticks: Array, warp: Array) -> Array:
    """A warp of its own for each of the other's ticks, that lays it over one of the upload's textures."""
    height, width = mine.shape[1:]
    down, across = round(REACH * height), round(REACH * width)
    moves = np.tile(np.eye(3), (len(mine), 1, 1))
    for move, first, second in zip(
        moves, mine, stacks.texture(overlay.draw_other(other_ticks, warp)), strict=True
    ):
        fits = cv2.matchTemplate(second, first[down:-down, across:-across], cv2.TM_CCORR)
        if fits.max() > 0:
            move[:2, 2] = np.subtract(cv2.minMaxLoc(fits)[3], (across, down))
    each = overlay.moved(warp, moves)
    for _ in range(OWN_STEPS):
        theirs = stacks.texture(overlay.draw_other(other_ticks, each))
        effects, misfit = _weighted(stacks.camera_effects((mine + theirs) / 2), mine - theirs)
        each = overlay.moved(
            each, stacks.camera_move(stacks.least_squares(effects, misfit, DAMPING), height, width)
        )
    return each


def register(overlay: Overlay, ticks: Array, mapping: Mapping, steps: int) -> Mapping:
    """Fit one warp, offset and speed to some of the upload's ticks."""
    ticks = ticks[:: -(-len(ticks) // SAMPLED_TICKS)]
    mine, pivot = stacks.texture(overlay.upload[ticks - overlay.ticks.start]), float(ticks.mean())
    lever = ((ticks - pivot) / len(overlay.ticks)).astype(np.float32)[:, None, None]
    for _ in range(steps):
        around = (mapping.other_ticks(ticks) + np.array([[-0.5], [0], [0.5]])).ravel()
        before, theirs, after = np.split(stacks.texture(overlay.draw_other(around, mapping.warp)), 3)
        delay = (after - before).reshape(len(ticks), 1, -1)
        effects = np.concatenate([stacks.camera_effects((mine + theirs) / 2), delay, delay * lever], axis=1)
        effects, misfit = _weighted(effects, mine - theirs)
        terms = stacks.least_squares(np.hstack(list(effects))[None], misfit.reshape(1, -1), DAMPING)
        warp = overlay.moved(mapping.warp, stacks.camera_move(terms[:, :8], *mine.shape[1:])[0])
        later, faster = terms[0, 8:].clip(-1, 1)
        mapping = replace(mapping, warp=warp).shifted(pivot, later, faster / len(overlay.ticks))
    return mapping


def _weighted(effects: Array, misfit: Array) -> tuple[Array, Array]:
    say = MISFIT / (MISFIT + stacks.blur(misfit * misfit))
    return effects * say.reshape(len(say), 1, -1), misfit * say
