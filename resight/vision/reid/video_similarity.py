"""Describes a whole video by one vector, and scores the videos near it by diffusion among them."""

from collections.abc import Sequence

import numpy as np

from resight.models.arrays import Array, unit
from resight.vision.reid.appearance import AppearanceFeatures
from resight.vision.reid.majors import prominence
from resight.vision.tracking.tracklets import Tracklet

APPEARANCE_WEIGHTS = (2, 1)
"""The summary and the foreground have these weights. Colours tell individuals apart, and not topics."""
POSTURE_WEIGHT = 0.15
"""The shape and movement of the boxes have this weight, against one for the appearance."""
_LOG_ASPECTS = np.linspace(-1.5, 1, 6)
"""A box's width over its height runs from that of a standing person to that of a lying one."""
_LOG_BOBS = np.linspace(-4.6, -1.6, 5)
"""A box's top strays by a hundredth of its height for a seated speaker, and by a fifth in a squat."""

TOPIC_WEIGHT = 2
"""A video's topic has this weight, against one for its objects."""

GRAPH_NEIGHBOURS = 10
"""Two videos are joined in the graph if each is among this many nearest of the other."""
_EDGE_POWER = 3
_DAMPING = 0.9
DIFFUSION_SHARE = 0.75
"""The graph has this share in a similarity, and the plain cosine the rest."""


def video_vector(objects: Sequence[tuple[AppearanceFeatures, Sequence[Tracklet]]], aspect: float) -> Array:
    """Average the major objects by prominence. `aspect` is the picture's width over its height."""
    appearance = sum(sum(map(_weight, own)) * seen.vector(APPEARANCE_WEIGHTS) for seen, own in objects)
    posture = sum(_weight(one) * _posture(one, aspect) for _, own in objects for one in own)
    return unit(np.r_[unit(np.asarray(appearance)), POSTURE_WEIGHT**0.5 * unit(np.asarray(posture))])


def with_topic(vector: Array, topic: Array) -> Array:
    return unit(np.r_[vector, TOPIC_WEIGHT**0.5 * topic])


def _weight(tracklet: Tracklet) -> float:
    return max(prominence(tracklet), 1e-6)


def _posture(tracklet: Tracklet, aspect: float) -> Array:
    _, tops, widths, heights = tracklet.boxes.T
    height = max(heights.mean(), 1e-3)
    shape, bob = aspect * widths.mean() / height, tops.std() / height
    return np.concatenate([_soft_bins(shape, _LOG_ASPECTS), _soft_bins(bob, _LOG_BOBS)])


def _soft_bins(value: float, log_centres: Array) -> Array:
    logarithm = np.log(np.clip(value, *np.exp(log_centres[[0, -1]])))
    return unit(np.exp(-(((logarithm - log_centres) / (log_centres[1] - log_centres[0])) ** 2) / 2))


def similarities(query: Array, neighbours: Array) -> Array:
    """Score a video's nearest from 0 to 1, favouring those that other near videos lead to.

    This is manifold ranking on the graph of mutual neighbours, which passes over videos that are near
    everything.
    """
    vectors = np.vstack([query, neighbours])
    cosines = (vectors @ vectors.T).clip(0, 1)
    reach = np.sort(cosines)[:, -min(GRAPH_NEIGHBOURS + 1, len(vectors))]
    edges = cosines**_EDGE_POWER * (cosines >= np.maximum.outer(reach, reach))
    scale = edges.sum(1) ** -0.5
    spread = np.linalg.inv(np.eye(len(vectors)) - _DAMPING * edges * np.outer(scale, scale))
    diffused = spread[0] / np.sqrt(spread[0, 0] * spread.diagonal())
    return np.asarray((1 - DIFFUSION_SHARE) * cosines[0] + DIFFUSION_SHARE * diffused)[1:]


def distant_similarity(cosine: float) -> float:
    """Score a video that lies beyond the graph."""
    return (1 - DIFFUSION_SHARE) * cosine
