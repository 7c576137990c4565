"""Matches a frame's points to an example's, and weighs each match by how far it beats chance."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from resight.models.arrays import Array
from resight.vision.instance_search.example import Example
from resight.vision.local_features.features import Features
from resight.vision.local_features.vocabulary import DESCRIPTOR_LENGTH, WORDS

MAX_MATCHES = 150
MIN_ROOM = 0.05
"""Between chance and identity. Less would magnify the noise in the commonest descriptors."""
_NO_POINT = -1


@dataclass(frozen=True, slots=True)
class Matches:
    """The weightiest first."""

    pairs: Array
    """Rows of a point's index in the example and in the frame."""
    weights: Array


class Matcher:
    def __init__(self, example: Example) -> None:
        self._example = example
        self._room = room = np.maximum(1 - example.chance, MIN_ROOM)
        # One product with (descriptor, 1) gives the cosine rescaled so that chance is 0 and identity is 1.
        rows = np.column_stack([example.descriptors / DESCRIPTOR_LENGTH**2, -example.chance]) / room[:, None]
        self._rows = rows.astype(np.float32)
        self._columns = np.ascontiguousarray(self._rows.T)

    @cached_property
    def _by_word(self) -> Array:
        example = self._example
        order = np.argsort((example.word_distances / self._room[:, None]).ravel())
        words, firsts = np.unique(example.words.ravel()[order], return_index=True)
        points = np.full(WORDS, _NO_POINT, np.int32)
        points[words] = order[firsts] // example.words.shape[1]
        return points

    def closely(self, features: Features) -> Matches:
        """Compare every point with every point of the example."""
        rows = np.ones((len(features), len(self._columns)), np.float32)
        rows[:, :-1] = features.descriptors
        margins = rows @ self._columns
        ours, theirs = margins.argmax(1), np.arange(len(rows))
        return self._weighed(ours, theirs, margins[theirs, ours])

    def quickly(self, features: Features) -> Matches:
        """Compare each point only with the one that its word leads to."""
        led_to = self._by_word.take(features.words)
        theirs = np.flatnonzero(led_to != _NO_POINT)
        rows = self._rows.take(led_to[theirs], axis=0)
        margins = np.vecdot(rows[:, :-1], features.descriptors[theirs]) + rows[:, -1]
        return self._weighed(led_to[theirs], theirs, margins)

    def _weighed(self, ours: Array, theirs: Array, margins: Array) -> Matches:
        found = np.flatnonzero(margins > 0)
        place = self._example.place[ours[found]]
        # A point that matches all over the frame, as in a fence or a page of text, says little each time.
        weights = margins[found] / np.sqrt(np.bincount(place)[place]).astype(np.float32)
        order = np.argsort(-weights)[:MAX_MATCHES]
        return Matches(np.column_stack([ours[found[order]], theirs[found[order]]]), weights[order])
