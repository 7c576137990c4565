"""A few seconds of the upload, with what all of their candidates are compared with."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np

from resight.copies.footage import Footage
from resight.copies.sketches import Sketches, sketch
from resight.copies.words import table_of
from resight.models.arrays import Array
from resight.search.frames import Frame


@dataclass(frozen=True, slots=True)
class Stretch:
    footage: Footage
    ticks: range
    frames: list[Frame]
    mirrored_frames: list[Frame]
    sketches: Sketches

    def without(self, words: Array) -> Self:
        """The same without the points that have any of some words, mirrored or not."""
        frames, mirrored_frames, unwanted = [], [], table_of(words)
        for frame, mirrored in zip(self.frames, self.mirrored_frames, strict=True):
            kept = ~unwanted[frame.features.words] & ~unwanted[mirrored.features.words]
            frames.append(replace(frame, features=frame.features.select(kept)))
            mirrored_frames.append(replace(mirrored, features=mirrored.features.select(kept)))
        return replace(self, frames=frames, mirrored_frames=mirrored_frames)


def stretches(footage: Footage, length_s: float) -> Iterator[Stretch]:
    """Cut a video evenly, reading one stretch at a time."""
    count = max(1, round(footage.duration_s / length_s))
    for start_s, end_s in pairwise(np.linspace(0, footage.duration_s, count + 1).tolist()):
        ticks, frames = footage.ticks_between(start_s, end_s), list(footage.frames(start_s, end_s))
        mirrored = [replace(frame, features=frame.features.mirrored()) for frame in frames]
        yield Stretch(footage, ticks, frames, mirrored, sketch(footage, ticks, every_way=True))
