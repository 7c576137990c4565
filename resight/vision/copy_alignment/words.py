"""The visual words that keyframes share, by tables: numpy's set operations take several times as long."""

from collections.abc import Sequence

import numpy as np

from resight.models.arrays import Array
from resight.vision.local_features.frames import Frame
from resight.vision.local_features.vocabulary import WORDS

TURN_BINS = 8


def words_of(frames: Sequence[Frame]) -> Array:
    return np.concatenate([np.zeros(0, np.uint32), *(frame.features.words for frame in frames)])


def table_of(words: Array) -> Array:
    """Whether each word of the vocabulary is among these."""
    table = np.zeros(WORDS, bool)
    table[words] = True
    return table


def votes(frames: Sequence[Frame], others: Sequence[Frame]) -> Array:
    """For each pair of keyframes, the most words that they share under one turn."""
    tally = np.zeros((len(frames), len(others), TURN_BINS))
    if tally.size:
        other_words, columns, other_angles = _listed(others, table_of(words_of(frames)))
        words, rows, angles = _listed(frames, table_of(other_words))
        first, stop = (np.searchsorted(other_words, words, side) for side in ("left", "right"))
        counts = stop - first
        mine = np.repeat(np.arange(len(words)), counts)
        theirs = np.arange(len(mine)) + np.repeat(stop - counts.cumsum(), counts)
        turns = np.rint((other_angles[theirs] - angles[mine]) * TURN_BINS / (2 * np.pi)).astype(int)
        np.add.at(tally, (rows[mine], columns[theirs], turns % TURN_BINS), 1)
    return np.asarray(tally.max(2))


def _listed(frames: Sequence[Frame], wanted: Array) -> tuple[Array, Array, Array]:
    """Word, keyframe and angle of the points with wanted words, in order of word, once for each keyframe."""
    words = words_of(frames).astype(np.int64)
    numbers = np.repeat(np.arange(len(frames)), [len(frame.features) for frame in frames])
    angles = np.concatenate([frame.features.points[:, 3] for frame in frames])
    kept = np.flatnonzero(wanted[words])
    kept = kept[np.unique(words[kept] * len(frames) + numbers[kept], return_index=True)[1]]
    return words[kept], numbers[kept], angles[kept]
