"""A few seconds of the upload, with what all of their candidates are compared with."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np

from resight.models.arrays import Array
from resight.vision.copy_alignment.footage import Footage
from resight.vision.copy_alignment.sketches import STEP, Sketches, sketch
from resight.vision.copy_alignment.words import table_of
from resight.vision.local_features.frames import Frame

BRIEF_SHOT_S = 1.25


@dataclass(frozen=True, slots=True)
class Stretch:
    footage: Footage
    ticks: range
    frames: list[Frame]
    mirrored_frames: list[Frame]
    sketches: Sketches
    sketch_step: int

    def without(self, words: Array) -> Self:
        """The same without the points that have any of some words, mirrored or not."""
        frames, mirrored_frames, unwanted = [], [], table_of(words)
        for frame, mirrored in zip(self.frames, self.mirrored_frames, strict=True):
            kept = ~unwanted[frame.features.words] & ~unwanted[mirrored.features.words]
            frames.append(replace(frame, features=frame.features.select(kept)))
            mirrored_frames.append(replace(mirrored, features=mirrored.features.select(kept)))
        return replace(self, frames=frames, mirrored_frames=mirrored_frames)


def stretches(footage: Footage, length_s: float, sketch_step: int = STEP) -> Iterator[Stretch]:
    """Cut a video evenly, reading one stretch at a time. A frozen picture is given once, however long."""
    count = max(1, round(footage.duration_s / length_s))
    frozen, was_described = range(0), False
    for start_s, end_s in pairwise(np.linspace(0, footage.duration_s, count + 1).tolist()):
        ticks = footage.ticks_between(start_s, end_s)
        if ticks[-1] in frozen and (was_described or not footage.frames(start_s, end_s)):
            continue
        yield (stretch := _stretch(footage, start_s, end_s, sketch_step))
        if ticks[-1] not in frozen:
            frozen = footage.frozen_around(ticks[-1]) if footage.is_frozen(ticks) else range(0)
        was_described = bool(stretch.frames)


def brief_shots(footage: Footage, sketch_step: int) -> Iterator[Stretch]:
    """Each brief shot on its own: among its neighbours its words would be lost, and its bars unseen."""
    if len(footage.cuts_s):
        for start_s, end_s in pairwise([0, *footage.cuts_s.tolist(), footage.duration_s]):
            if end_s - start_s <= BRIEF_SHOT_S:
                yield _stretch(footage, start_s, end_s - 1e-3, sketch_step)


def _stretch(footage: Footage, start_s: float, end_s: float, sketch_step: int) -> Stretch:
    ticks, frames = footage.ticks_between(start_s, end_s), list(footage.frames(start_s, end_s))
    mirrored = [replace(frame, features=frame.features.mirrored()) for frame in frames]
    sketches = sketch(footage, ticks, sketch_step, every_way=True)
    return Stretch(footage, ticks, frames, mirrored, sketches, sketch_step)
