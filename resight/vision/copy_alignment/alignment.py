"""Turns a guess into a track: the stretch of the upload along which another video runs with it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from resight.models.arrays import Array
from resight.settings.copies import AlignmentSettings
from resight.video.results import STRIP_RATE
from resight.vision.copy_alignment import stacks
from resight.vision.copy_alignment.agreement import agree, holds, own_motion
from resight.vision.copy_alignment.footage import Footage
from resight.vision.copy_alignment.hypotheses import Hypothesis
from resight.vision.copy_alignment.registration import (
    CommonGrid,
    SpaceTimeMap,
    common_grid,
    register,
    register_each,
)

WINDOW = 48
"""Ticks of the upload that are compared at once."""
NEAR = 5
"""Ticks by which two matching keyframes may be out of step."""
FAR = 48
"""The same before a fixed camera, where any two keyframes match."""
RELATED = 0.25
"""The likeness from which two pictures may be one that is out of place."""
STEADY_FIDELITY = 0.96
"""Below this, the picture is tried as one that shakes or drifts, as a filmed screen does."""
SAME_MOMENT = 0.9
"""Below this likeness, two keyframes may share only their backdrop, and be seconds out of step."""
CLEAR_GAIN = 0.02
"""The likeness that a freer fit must add to be preferred."""


@dataclass(frozen=True, slots=True)
class Alignment:
    """Consecutive ticks of the upload, and for each the other's tick, a warp and a record of AGREEMENT."""

    ticks: Array
    other_ticks: Array
    warps: Array
    agreement: Array


@dataclass(frozen=True, slots=True)
class Aligner:
    upload: Footage
    other: Footage
    settings: AlignmentSettings
    compared: set[int]
    """Ticks that earlier tracks of this pair ran through. Still footage, which runs alike at any offset,
    would otherwise be followed from end to end for every guess.
    """

    def align(self, guess: Hypothesis) -> Alignment | None:
        """Settle the timing around a sharpened guess, then follow both ways."""
        warp = guess.warp
        ticks = self.upload.within(guess.tick - WINDOW // 2, guess.tick + WINDOW // 2)
        other_ticks = self.other.within(guess.other_tick - FAR, guess.other_tick + FAR)
        if not (overlay := self._lay_over(ticks, other_ticks, warp)):
            return None
        theirs = overlay.draw_other(other_ticks, warp)
        line = find_line(overlay.upload, theirs, guess.tick - ticks.start, self.settings.max_speed)
        mapping = SpaceTimeMap(warp, other_ticks.start + line.column - line.speed * guess.tick, line.speed)
        if abs(np.log(abs(line.speed))) > np.log(FAR / (WINDOW / 2)):
            overlay = self._lay_along(ticks, mapping) or overlay
        mapping = register(overlay, ticks.start + line.rows, mapping, steps=2)
        if not (middle := self._compare(overlay, mapping)):
            return None
        before, after = (list(self._follow(middle, mapping, forwards=way)) for way in (False, True))
        parts = [
            (each.ticks, each.other_ticks, each.warps, each.agreement)
            for each in [*before[::-1], middle, *after]
        ]
        return Alignment(*map(np.concatenate, zip(*parts, strict=True)))

    def sharpen(self, guess: Hypothesis) -> Hypothesis | None:
        """Two keyframes' warp includes the camera's move between them. Find the moment that needs none."""
        likeness, warp = self._best_moment(guess, NEAR, step=1)
        if RELATED <= likeness < SAME_MOMENT:
            wide_likeness, wide_warp = self._best_moment(guess, FAR // 2, step=3)
            if wide_likeness > likeness + CLEAR_GAIN:
                likeness, warp = wide_likeness, wide_warp
        return replace(guess, warp=warp) if likeness >= self.settings.min_likeness else None

    def _best_moment(self, guess: Hypothesis, reach: int, step: int) -> tuple[float, Array]:
        """The likeness and warp of the other's thumbnail that best fits the upload's at the guess."""
        near = self.other.within(guess.other_tick - reach, guess.other_tick + reach + 1)
        if not (overlay := self._lay_over(range(guess.tick, guess.tick + 1), near, guess.warp)):
            return -1, guess.warp
        other_ticks = np.array(near[::step])
        mine = np.repeat(stacks.texture(overlay.upload), len(other_ticks), axis=0)
        each = register_each(overlay, mine, other_ticks, guess.warp)
        likeness = stacks.correlation(mine, stacks.texture(overlay.draw_other(other_ticks, each)))
        return float(likeness.max()), each[likeness.argmax()]

    def _follow(self, track: Alignment, mapping: SpaceTimeMap, *, forwards: bool) -> Iterator[Alignment]:
        """Compare window after window, for as long as the last one ends in agreement."""
        gap = max(1, round(self.settings.max_gap_s * STRIP_RATE))
        end = np.s_[-gap:] if forwards else np.s_[:gap]
        pin = float(track.ticks.mean()), float(track.other_ticks.mean())
        while holds(track.agreement[end], self.settings).any():
            mapping = replace(mapping, warp=track.warps[end][track.agreement["likeness"][end].argmax()])
            start = track.ticks[-1] + 1 if forwards else track.ticks[0] - WINDOW
            if not len(ticks := self._shared(range(start, start + WINDOW), mapping)):
                return
            if self.compared.issuperset(ticks.tolist()):
                return
            # A few ticks of the last window give the new one's edge its neighbours.
            window = self.upload.within(ticks[0] - NEAR, ticks[-1] + 1 + NEAR)
            if self.upload.is_frozen(window) and self.other.is_frozen(self._reach(window, mapping)):
                edge = np.full(len(ticks), -1 if forwards else 0)
                track = Alignment(ticks, mapping.other_ticks(ticks), track.warps[edge], track.agreement[edge])
                yield track
                continue
            if not (overlay := self._lay_along(window, mapping)):
                return
            # One window tells the speed only roughly, and the whole way so far tells it well.
            mapping = register(overlay, ticks, mapping, steps=1).pinned(pin, float(ticks.mean()))
            if not (whole := self._compare(overlay, mapping)):
                return
            if not (new := np.isin(whole.ticks, ticks)).any():
                return
            track = Alignment(
                whole.ticks[new], whole.other_ticks[new], whole.warps[new], whole.agreement[new]
            )
            yield track

    def _compare(self, overlay: CommonGrid, mapping: SpaceTimeMap) -> Alignment | None:
        if not len(ticks := self._shared(overlay.ticks, mapping)):
            return None
        other_ticks, mine = mapping.other_ticks(ticks), overlay.upload[ticks - overlay.ticks.start]
        steady = agree(mine, overlay.draw_other(other_ticks, mapping.warp))
        related = steady["likeness"] >= RELATED
        if related.any() and np.quantile(steady["fidelity"][related], 0.25) < STEADY_FIDELITY:
            each = register_each(overlay, stacks.texture(mine), other_ticks, mapping.warp)
            loose = agree(mine, overlay.draw_other(other_ticks, each))
            if (loose["likeness"] - steady["likeness"])[related].mean() > CLEAR_GAIN:
                return Alignment(ticks, other_ticks, each, loose)
        return Alignment(ticks, other_ticks, np.tile(mapping.warp, (len(ticks), 1, 1)), steady)

    def _shared(self, ticks: range, mapping: SpaceTimeMap) -> Array:
        """Those of the ticks at which both videos run."""
        own = np.arange(max(ticks.start, 0), min(ticks.stop, self.upload.ticks))
        other_ticks = mapping.other_ticks(own)
        return np.asarray(own[(other_ticks > -1) & (other_ticks < self.other.ticks)])

    def _reach(self, ticks: range, mapping: SpaceTimeMap) -> range:
        """The other's ticks that some of the upload's may turn out to show."""
        first, stop = sorted(mapping.other_ticks([ticks.start, ticks.stop]))
        return self.other.within(first - NEAR, stop + NEAR)

    def _lay_along(self, ticks: range, mapping: SpaceTimeMap) -> CommonGrid | None:
        reach, min_overlap = self._reach(ticks, mapping), self.settings.min_overlap
        return common_grid(self.upload, ticks, self.other, reach, mapping.warp, min_overlap, mapping.speed)

    def _lay_over(self, ticks: range, other_ticks: range, warp: Array) -> CommonGrid | None:
        return common_grid(self.upload, ticks, self.other, other_ticks, warp, self.settings.min_overlap)


SPEED_STEP = 0.04
CHANCE = 0.15
"""The correlation that unrelated moments reach."""
LOOKS = 0.5
"""How much looks count against motion, which tells moments apart far better."""
BACKDROP = 0.9
"""The share that is taken off the likeness which a moment has to all others."""
PLAIN_BONUS = 1.02
"""Favours an unchanged speed where the footage cannot tell."""
BACKWARDS_GAIN = 1.15
"""How much more a line must gather backwards than forwards."""


@dataclass(frozen=True, slots=True)
class Line:
    column: float
    """At the pivot's row."""
    speed: float
    rows: Array
    """The rows that bear it out best."""
    total: float
    """What it gathers."""


def find_line(mine: Array, theirs: Array, pivot: int, max_speed: float) -> Line:
    """How one stack of detail runs along another. The speed is negative if it runs backwards."""
    forwards, backwards = _similarities(mine, theirs)
    line = best_line(forwards, pivot, max_speed)
    if backwards.max(1).sum() > BACKWARDS_GAIN * line.total:
        rival = best_line(backwards[:, ::-1], pivot, max_speed)
        if rival.total > BACKWARDS_GAIN * line.total:
            return replace(rival, column=len(theirs) - 1 - rival.column, speed=-rival.speed)
    return line


def _similarities(mine: Array, theirs: Array) -> tuple[Array, Array]:
    """How alike each tick of one is to each of the other, above chance: forwards, and backwards."""
    looks = correlations(stacks.texture(mine), stacks.texture(theirs), 1e-3)
    moves = correlations(own_motion(mine), own_motion(theirs), 1e-2)
    looks -= BACKDROP * np.maximum(np.median(looks, axis=1, keepdims=True) - CHANCE, 0)
    looks = np.maximum(LOOKS * (looks - CHANCE), 0)
    return looks + np.maximum(moves - CHANCE, 0), looks + np.maximum(-moves - CHANCE, 0)


def correlations(first: Array, second: Array, floor: float) -> Array:
    first, second = (
        each.reshape(len(each), -1) / np.sqrt((stacks.dot(each, each) + floor) * each[0].size)[:, None]
        for each in (first, second)
    )
    return np.asarray(first @ second.T)


def best_line(scores: Array, pivot: int, max_speed: float) -> Line:
    """The line through a matrix that gathers the most."""
    rows, columns = scores.shape
    steps = round(np.log(max_speed) / SPEED_STEP)
    speeds = max_speed ** (np.arange(-steps, steps + 1) / max(steps, 1))
    # A line may pass the pivot outside the matrix: an excerpt need not hold the moment that was guessed.
    margin = int(rows * max_speed) + 1
    padded = np.pad(scores, [(0, 0), (margin + rows // 2, margin + rows // 2)])
    shifted = np.lib.stride_tricks.sliding_window_view(padded, columns + rows // 2 * 2, 1)
    starts = np.rint(np.outer(speeds, np.arange(rows) - pivot)).astype(int) + margin
    # A slow line keeps more rows within the matrix, which is no merit.
    gathered = shifted[np.arange(rows), starts]
    totals = gathered.sum(1) * np.sqrt(np.minimum(speeds, 1))[:, None]
    totals[steps] *= PLAIN_BONUS
    speed, column = np.unravel_index(totals.argmax(), totals.shape)
    along = gathered[speed, :, column]
    best_rows = np.flatnonzero(along >= along.max() / 2)
    return Line(float(column - rows // 2), float(speeds[speed]), best_rows, float(totals.max()))
