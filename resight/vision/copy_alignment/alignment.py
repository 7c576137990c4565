"""Turns a hypothesis into an alignment: the offset, speed and homographies between two videos."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from resight.models.arrays import Array
from resight.video.results import STRIP_RATE
from resight.vision.copy_alignment import stacks
from resight.vision.copy_alignment.agreement import MIN_SIMILARITY, agree, could_be_copy, own_motion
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
"""Before a fixed camera any two keyframes match, so they may be this many ticks out of step."""
WIDE_STEP = 3
"""One tick in this many is tried, where the nearest ticks do not fit."""
RELATED = 0.25
"""The similarity from which two pictures may be one that is out of place."""
STEADY_FIDELITY = 0.96
"""Below this, the picture is tried as one that shakes or drifts, as a filmed screen does."""
SAME_MOMENT = 0.9
"""Below this similarity, two keyframes may share only their backdrop, and be seconds out of step."""
CLEAR_GAIN = 0.02
"""The similarity that a freer fit must add to be preferred."""

SPEED_STEP = 0.04
CHANCE = 0.15
"""The correlation that unrelated moments reach."""
APPEARANCE_WEIGHT = 0.5
"""How much appearance counts against motion, which tells moments apart far better."""
BACKDROP = 0.9
"""The share that is taken off the similarity which a moment has to all others."""
PLAIN_BONUS = 1.02
"""Favours an unchanged speed where the footage cannot tell."""
BACKWARDS_GAIN = 1.15
"""How much more a line must gather backwards than forwards."""

MAX_GAP_S = 0.75
"""A segment bridges disagreement that lasts this long. Higher passes over inserted shots."""


@dataclass(frozen=True, slots=True)
class Alignment:
    """For consecutive ticks of the upload: the other's tick, a homography and a record of AGREEMENT."""

    ticks: Array
    other_ticks: Array
    homographies: Array
    agreement: Array


@dataclass(frozen=True, slots=True)
class Aligner:
    """Aligns an upload with one other video, in time and in space."""

    upload: Footage
    other: Footage
    max_speed: float
    compared: set[int]
    """Ticks that earlier alignments of this pair ran through. Still footage, which runs alike at any offset,
    would otherwise be followed from end to end for every hypothesis.
    """

    def align(self, hypothesis: Hypothesis) -> Alignment | None:
        """Settle the timing around a refined hypothesis, then follow both ways."""
        homography = hypothesis.homography
        ticks = self.upload.within(hypothesis.tick - WINDOW // 2, hypothesis.tick + WINDOW // 2)
        other_ticks = self.other.within(hypothesis.other_tick - FAR, hypothesis.other_tick + FAR)
        if not (grid := common_grid(self.upload, ticks, self.other, other_ticks, homography)):
            return None
        theirs = grid.draw_other(other_ticks, homography)
        line = find_line(grid.upload, theirs, hypothesis.tick - ticks.start, self.max_speed)
        mapping = SpaceTimeMap(
            homography, other_ticks.start + line.column - line.speed * hypothesis.tick, line.speed
        )
        if abs(np.log(abs(line.speed))) > np.log(FAR / (WINDOW / 2)):
            grid = self._grid_along(ticks, mapping) or grid
        mapping = register(grid, ticks.start + line.rows, mapping, steps=2)
        if not (middle := self._compare(grid, mapping)):
            return None
        before, after = (list(self._follow(middle, mapping, forwards=way)) for way in (False, True))
        parts = [
            (each.ticks, each.other_ticks, each.homographies, each.agreement)
            for each in [*before[::-1], middle, *after]
        ]
        return Alignment(*map(np.concatenate, zip(*parts, strict=True)))

    def refine(self, hypothesis: Hypothesis) -> Hypothesis | None:
        """Find the moment whose homography holds no move of the camera, as one between keyframes does."""
        near, wide = (
            self.other.within(hypothesis.other_tick - reach, hypothesis.other_tick + reach + 1)
            for reach in (NEAR, FAR // 2)
        )
        similarity, homography = self._best_moment(hypothesis, near, step=1)
        if RELATED <= similarity < SAME_MOMENT and any(tick not in near for tick in wide[::WIDE_STEP]):
            wide_similarity, wide_homography = self._best_moment(hypothesis, wide, WIDE_STEP)
            if wide_similarity > similarity + CLEAR_GAIN:
                similarity, homography = wide_similarity, wide_homography
        return replace(hypothesis, homography=homography) if similarity >= MIN_SIMILARITY else None

    def _best_moment(self, hypothesis: Hypothesis, other_range: range, step: int) -> tuple[float, Array]:
        """Fit the other's thumbnails to the upload's, and return the best similarity and homography."""
        tick = range(hypothesis.tick, hypothesis.tick + 1)
        if not (grid := common_grid(self.upload, tick, self.other, other_range, hypothesis.homography)):
            return -1, hypothesis.homography
        other_ticks = np.array(other_range[::step])
        mine = np.repeat(stacks.texture(grid.upload), len(other_ticks), axis=0)
        each = register_each(grid, mine, other_ticks, hypothesis.homography)
        similarity = stacks.correlation(mine, stacks.texture(grid.draw_other(other_ticks, each)))
        return float(similarity.max()), each[similarity.argmax()]

    def _follow(self, alignment: Alignment, mapping: SpaceTimeMap, *, forwards: bool) -> Iterator[Alignment]:
        """Compare window after window, for as long as the last one ends in agreement."""
        gap = max(1, round(MAX_GAP_S * STRIP_RATE))
        end = np.s_[-gap:] if forwards else np.s_[:gap]
        pin = float(alignment.ticks.mean()), float(alignment.other_ticks.mean())
        while could_be_copy(alignment.agreement[end]).any():
            mapping = replace(
                mapping,
                homography=alignment.homographies[end][alignment.agreement["similarity"][end].argmax()],
            )
            start = alignment.ticks[-1] + 1 if forwards else alignment.ticks[0] - WINDOW
            if not len(ticks := self._shared(range(start, start + WINDOW), mapping)):
                return
            if self.compared.issuperset(ticks.tolist()):
                return
            # A few ticks of the last window give the new one's edge its neighbours.
            window = self.upload.within(ticks[0] - NEAR, ticks[-1] + 1 + NEAR)
            if self.upload.is_frozen(window) and self.other.is_frozen(self._reach(window, mapping)):
                edge = np.full(len(ticks), -1 if forwards else 0)
                alignment = Alignment(
                    ticks, mapping.other_ticks(ticks), alignment.homographies[edge], alignment.agreement[edge]
                )
                yield alignment
                continue
            if not (grid := self._grid_along(window, mapping)):
                return
            # One window tells the speed only roughly, and the whole way so far tells it well.
            mapping = register(grid, ticks, mapping, steps=1).pinned(pin, float(ticks.mean()))
            if not (whole := self._compare(grid, mapping)):
                return
            if not (new := np.isin(whole.ticks, ticks)).any():
                return
            alignment = Alignment(
                whole.ticks[new], whole.other_ticks[new], whole.homographies[new], whole.agreement[new]
            )
            yield alignment

    def _compare(self, grid: CommonGrid, mapping: SpaceTimeMap) -> Alignment | None:
        if not len(ticks := self._shared(grid.ticks, mapping)):
            return None
        other_ticks, mine = mapping.other_ticks(ticks), grid.upload[ticks - grid.ticks.start]
        steady = agree(mine, grid.draw_other(other_ticks, mapping.homography))
        related = steady["similarity"] >= RELATED
        if related.any() and np.quantile(steady["fidelity"][related], 0.25) < STEADY_FIDELITY:
            each = register_each(grid, stacks.texture(mine), other_ticks, mapping.homography)
            loose = agree(mine, grid.draw_other(other_ticks, each))
            if (loose["similarity"] - steady["similarity"])[related].mean() > CLEAR_GAIN:
                return Alignment(ticks, other_ticks, each, loose)
        return Alignment(ticks, other_ticks, np.tile(mapping.homography, (len(ticks), 1, 1)), steady)

    def _shared(self, ticks: range, mapping: SpaceTimeMap) -> Array:
        """Keep those of some ticks at which both videos run."""
        own = np.arange(max(ticks.start, 0), min(ticks.stop, self.upload.ticks))
        other_ticks = mapping.other_ticks(own)
        return np.asarray(own[(other_ticks > -1) & (other_ticks < self.other.ticks)])

    def _reach(self, ticks: range, mapping: SpaceTimeMap) -> range:
        """The other's ticks that some of the upload's may turn out to show."""
        first, stop = sorted(mapping.other_ticks([ticks.start, ticks.stop]))
        return self.other.within(first - NEAR, stop + NEAR)

    def _grid_along(self, ticks: range, mapping: SpaceTimeMap) -> CommonGrid | None:
        reach = self._reach(ticks, mapping)
        return common_grid(self.upload, ticks, self.other, reach, mapping.homography, mapping.speed)


@dataclass(frozen=True, slots=True)
class Line:
    """A straight line through a matrix of scores, whose slope is a speed."""

    column: float
    """The column in which the line crosses the pivot's row."""
    speed: float
    rows: Array
    """The rows that bear it out best."""
    total: float
    """The sum of the scores along the line."""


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
    appearance = correlations(stacks.texture(mine), stacks.texture(theirs), 1e-3)
    motion = correlations(own_motion(mine), own_motion(theirs), 1e-2)
    appearance -= BACKDROP * np.maximum(np.median(appearance, axis=1, keepdims=True) - CHANCE, 0)
    appearance = np.maximum(APPEARANCE_WEIGHT * (appearance - CHANCE), 0)
    return appearance + np.maximum(motion - CHANCE, 0), appearance + np.maximum(-motion - CHANCE, 0)


def correlations(first: Array, second: Array, floor: float) -> Array:
    """Correlate each picture of one stack with each picture of another."""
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
    # A line may pass the pivot outside the matrix: an excerpt need not hold the moment that was proposed.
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
