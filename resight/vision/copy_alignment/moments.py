"""Finds single moments of a banked video in an upload, however briefly or long they are shown.

That covers stills, inserts too brief for motion to prove them, and speeds that alignment cannot follow.
"""

from dataclasses import dataclass, replace

import numpy as np

from resight.models.arrays import Array
from resight.vision.copy_alignment import stacks
from resight.vision.copy_alignment.agreement import BLANK, QUIET, own_motion
from resight.vision.copy_alignment.alignment import FAR, correlations
from resight.vision.copy_alignment.footage import Footage
from resight.vision.copy_alignment.hypotheses import Hypothesis
from resight.vision.copy_alignment.registration import CommonGrid, common_grid, register_each
from resight.vision.copy_alignment.results import Segment
from resight.vision.copy_alignment.verification import describe_changes, seconds

REACH = 16
"""Ticks of the upload, on each side of a hypothesis, that are compared."""
MIN_SCENE_SHARE = 0.6
"""A scene goes on while its similarity to the entry stays above this share of the proposed moment's."""
SAMPLES = 5
"""Moments of the scene that are judged. A scene with no more ticks than this is judged by its best."""
LOCAL_SIMILARITY = (0.4, 0.8)
"""A place counts as agreeing from the first of these correlations, and in full from the second."""
MIN_AGREEING = (0.75, 0.4)
AGREEING_PIXELS = (400, 600)
"""The share of the entry's detail that must agree, if so many pixels of the grid do.

Little proves little: any two lines of text agree by half.
"""
MIN_MOVING_AGREEING = 0.6
"""The share that must agree where the entry moves, which tells a moment from its backdrop."""
CONTEXT = 12
"""Ticks on each side of the entry's moment that show where it moves."""
UNREST_STEP = 3
MIN_UNREST = 0.1
"""The variance of its texture, over every so many ticks, from which a place in the entry changes."""
MIN_SHARED_MOTION = 0.15
"""The upload's motion where the entry moves, as a share of the entry's, from which it is no still."""
MIN_IN_STEP = 0.25
"""The correlation that the two motions must then reach. Another take has like poses, but out of step."""
MIN_SPEED = 0.05
"""Below this, a speed is noise."""


def match_moments(upload: Footage, entry: Footage, hypothesis: Hypothesis) -> Segment | None:
    """An inconclusive segment around a refined hypothesis, if the upload shows the entry's pictures there."""
    ticks = _near(hypothesis.tick, REACH, upload.shot_around(hypothesis.tick))
    entry_ticks = entry.within(hypothesis.other_tick - FAR, hypothesis.other_tick + FAR)
    if not (grid := common_grid(upload, ticks, entry, entry_ticks, hypothesis.homography)):
        return None
    theirs = stacks.texture(grid.draw_other(entry_ticks, hypothesis.homography))
    similarity = correlations(stacks.texture(grid.upload), theirs, 1e-3)
    best, proposed = similarity.max(1), hypothesis.tick - ticks.start
    rows = _run(best >= MIN_SCENE_SHARE * best[proposed], proposed)
    # A cut may blend two pictures into the first and the last.
    inner = rows[1:-1] if len(rows) > SAMPLES else rows[[best[rows].argmax()]]
    nearest = entry_ticks.start + similarity[inner].argmax(1)
    scene = _Scene(grid, entry, hypothesis.homography, grid.upload[inner], nearest)
    if not (score := scene.score()) or scene.is_another_take():
        return None

    shown, frozen = ticks.start + rows[[0, -1]], upload.frozen_around(ticks.start + int(np.median(inner)))
    if is_still := len(frozen) > len(rows) / 2:
        shown = np.array([min(frozen[0], shown[0]), max(frozen[-1], shown[1])])
    speed = 1.0 if is_still or abs(scene.line()[0]) < MIN_SPEED else scene.line()[0]
    is_frozen = is_still and not entry.is_frozen(entry.within(nearest[0] - 1, nearest[0] + 2))
    return Segment(
        *seconds(shown, 1, upload),
        *seconds(np.array([nearest.min(), nearest.max()]), 1, entry),
        score=score,
        motion=None,
        changes=replace(describe_changes(hypothesis.homography, speed, upload, entry), frozen=is_frozen),
        inconclusive=True,
    )


@dataclass(frozen=True, slots=True)
class _Scene:
    """The detail of consecutive ticks of the upload, and for each the entry's tick that is most like it."""

    grid: CommonGrid
    entry: Footage
    homography: Array
    details: Array
    nearest: Array

    def score(self) -> float:
        """The share of the entry's detail that a typical moment shows, or zero if that is too little."""
        samples = np.unique(np.linspace(0, len(self.details) - 1, SAMPLES).round().astype(int))
        textures, ticks = stacks.texture(self.details[samples]), self.nearest[samples]
        homographies = register_each(self.grid, textures, ticks, self.homography)
        area, agreeing, moving = np.median(list(map(self._agreeing, textures, ticks, homographies)), axis=0)
        needed = np.interp(area, AGREEING_PIXELS, MIN_AGREEING)
        return float(agreeing) if agreeing >= needed and moving >= MIN_MOVING_AGREEING else 0.0

    def line(self) -> list[float]:
        """The speed and the first tick with which the entry runs along, as nearly as a steady speed can."""
        if len(self.nearest) < SAMPLES:
            return [1.0, float(self.nearest[0])]
        return list(map(float, np.polyfit(np.arange(len(self.nearest)), self.nearest, 1)))

    def is_another_take(self) -> bool:
        """Whether the upload moves where the entry does, but not in step with it at any steady speed."""
        if len(self.details) < SAMPLES:
            return False
        context = self.grid.draw_other(self._context(int(np.median(self.nearest))), self.homography)
        mine = own_motion(self.details)
        my_power, power = _mean_power(mine), _mean_power(own_motion(context))
        if (
            min(my_power.max(), power.max()) < QUIET
            or (my_power * power).sum() < MIN_SHARED_MOTION * (power * power).sum()
        ):
            return False
        line = np.polyval(self.line(), np.arange(len(self.details)))
        theirs = own_motion(self.grid.draw_other(line, self.homography))
        return bool(np.vdot(mine, theirs) <= MIN_IN_STEP * np.linalg.norm(mine) * np.linalg.norm(theirs))

    def _agreeing(self, mine: Array, tick: int, homography: Array) -> tuple[float, float, float]:
        """What a texture shows of one tick of the entry: pixels, and shares of its detail and motion."""
        [theirs] = stacks.texture(self.grid.draw_other(range(tick, tick + 1), homography))
        shared, my_power, power = stacks.blur(np.stack([mine * theirs, mine * mine, theirs * theirs]))
        if power.mean() < BLANK:
            return 0, 0, 0
        agrees = np.interp(2 * shared / (my_power + power + 1e-3), LOCAL_SIMILARITY, (0, 1))
        area, detail = float((agrees * power).sum()), float(np.average(agrees, weights=power))

        # A fixed logo or caption never changes, even at a cut, though it moves against the camera.
        context = self.grid.draw_other(self._context(tick), homography)
        if (motion := _mean_power(own_motion(context))).max() < QUIET:
            context, motion = (
                self.grid.draw_other(self.grid.other.ticks[::UNREST_STEP], homography),
                np.ones(1),
            )
        [unrest] = stacks.blur(stacks.texture(context).var(0, keepdims=True))
        if unrest.max() < MIN_UNREST:
            return area, detail, 1
        return area, detail, float(np.average(agrees, weights=power * motion * unrest**2 + 1e-9))

    def _context(self, tick: int) -> range:
        """The entry's ticks around one, without those into which a cut may blend another shot."""
        ticks = _near(tick, CONTEXT, self.entry.shot_around(tick))
        return ticks[1:-1] or ticks


def _near(tick: int, reach: int, within: range) -> range:
    return range(max(within.start, tick - reach), min(within.stop, tick + reach + 1))


def _run(holds: Array, at: int) -> Array:
    """The positions around one, up to the nearest at which something does not hold."""
    breaks = np.flatnonzero(~holds)
    return np.arange(breaks[breaks < at].max(initial=-1) + 1, breaks[breaks > at].min(initial=len(holds)))


def _mean_power(motion: Array) -> Array:
    return np.asarray(stacks.blur(np.square(motion).mean(0, keepdims=True))[0])
