"""How two stacks that lie over each other agree, tick by tick: in appearance, and in what moves."""

import cv2
import numpy as np

from resight.models.arrays import Array
from resight.vision.copy_alignment import stacks

AGREEMENT = np.dtype(
    [(name, np.float32) for name in ("similarity", "fidelity", "motion", "activity", "texture")]
)
"""similarity: the correlation of the textures.
fidelity: the same without the worst of the picture, which a caption may cover.
motion: the correlation of what moves.
activity: how clearly the busiest spot in either moves.
texture: how much of the richer picture has detail.
"""
BLANK = 0.05
"""Texture below which a picture says nothing."""
QUIET = 0.2
"""Activity below which nothing moves."""
STILLNESS = 0.25
"""Change below this share of the picture's detail counts for less, being mostly an encoder's noise."""
CAPTIONED = 0.3
"""The share of a picture that fidelity leaves out."""
FIXED = 0.3
HIDDEN_SIMILARITY = 0.4
"""A place is hidden if one video changes there by under this share of the other, and looks this unlike it."""
SMOOTHING = 3
"""Ticks over which motion is compared."""

MIN_SIMILARITY = 0.4
"""Moving footage must correlate this well. Lower takes a pasted subject for a copy."""
MIN_MOTION = 0.5
"""What moves, the camera apart, must correlate this well. Lower takes one camera's two takes for one."""


def agree(mine: Array, theirs: Array) -> Array:
    """A record of AGREEMENT for each tick of two stacks of detail."""
    found = np.zeros(len(mine), AGREEMENT)
    first, second = stacks.texture(mine), stacks.texture(theirs)
    found["similarity"] = stacks.correlation(first, second)
    found["fidelity"] = _fidelity(first, second)
    found["texture"] = np.maximum(stacks.dot(first, first), stacks.dot(second, second))

    in_view = _in_view(first, second)
    first, second = own_motion(mine * in_view), own_motion(theirs * in_view)
    powers = first * first, second * second
    shared, *amounts = (
        cv2.blur(each.mean(axis=(1, 2))[None], (SMOOTHING, 1), borderType=cv2.BORDER_REFLECT)[0].astype(float)
        for each in (first * second, *powers)
    )
    found["motion"] = shared / np.sqrt(np.abs(amounts[0] * amounts[1]) + 1e-12)
    found["activity"] = stacks.blur(np.maximum(*powers)).max(axis=(1, 2))
    return found


def could_be_copy(agreement: Array) -> Array:
    """Whether each tick could belong to a copy."""
    alike = (agreement["similarity"] >= MIN_SIMILARITY) & ~moves_otherwise(agreement)
    return np.asarray(alike | (agreement["texture"] < BLANK))


def moves_otherwise(agreement: Array) -> Array:
    """Whether at each tick something moves, and clearly not alike in both."""
    return np.asarray((agreement["activity"] >= QUIET) & (agreement["motion"] < MIN_MOTION / 2))


def _in_view(first: Array, second: Array) -> Array:
    """One, but zero where a fixed caption or sticker in one stack of textures hides the other's motion."""
    unrest = first.var(0), second.var(0)
    mine, theirs, shared, power = stacks.blur(
        np.stack([*unrest, 2 * (first * second).mean(0), (first * first + second * second).mean(0)]), 1.5
    )
    hidden = (np.minimum(mine, theirs) < FIXED * np.maximum(mine, theirs)) & (
        shared < HIDDEN_SIMILARITY * power
    )
    return np.asarray((1 - 2 * stacks.blur(hidden[None].astype(np.float32), 1.5)).clip(0, 1))


def own_motion(details: Array) -> Array:
    """The change that no move of the camera explains: any two zooms over one building change alike."""
    changes = stacks.change(details)
    effects = np.concatenate(
        [stacks.camera_effects(details, 6), details.reshape(len(details), 1, -1)], axis=1
    )
    terms = stacks.least_squares(effects, changes, 1e-6).astype(np.float32)
    explained = (terms[:, None] @ effects).reshape(changes.shape)
    # A large subject drags the fit along, which would set a still backdrop moving.
    power, rest_power = stacks.blur(changes * changes), stacks.blur(np.square(changes - explained))
    floor = np.maximum(STILLNESS**2 * stacks.dot(details, details), stacks.NOISE**2)[:, None, None]
    least = np.minimum(power, rest_power)
    return np.asarray((changes - explained * (rest_power < power)) * np.sqrt(least) / (least + floor))


def _fidelity(first: Array, second: Array) -> Array:
    misfit, power = (
        stacks.blur(each)[:, ::3, ::3].reshape(len(first), -1)
        for each in ((first - second) ** 2, first * first + second * second)
    )
    order = np.argsort(misfit / (power + 1e-6), axis=1)
    misfit, power = (np.take_along_axis(each, order, 1) for each in (misfit, power))
    kept = power.cumsum(1) <= (1 - CAPTIONED) * power.sum(1, keepdims=True)
    return np.asarray(((power - misfit) * kept).sum(1) / ((power * kept).sum(1) + 1e-6))
