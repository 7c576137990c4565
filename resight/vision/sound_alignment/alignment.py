"""Lays one sound's peaks over another's, and says over which seconds they agree.

Triplets with the same term propose a straight line from one clock to the other, and a shift of pitch. The
line is then followed both ways for as long as more peaks agree than chance explains.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from resight.models.arrays import Array
from resight.vision.sound_alignment.triplets import Change, Triplets, between

MIN_AGREEING_TRIPLETS = 3
MAX_PROPOSALS = 300
TOLERANCE_S = 0.024
TOLERANCE_OCTAVES = 0.0125
"""Two peaks agree if they are this near each other."""
CHANCE_REACH_S = 2.0
MIN_CHANCE = 0.01
"""How likely a peak is to agree by chance is counted among the other's peaks, so far around."""
SURVIVAL = 0.2
"""The share of peaks that agree under a loud voice."""
STEP_S = 4.0
MAX_FADING = 40.0
"""A line is followed until the evidence has fallen this far below its best."""
FITTED_STEPS = 8
MIN_SEED_EVIDENCE = 12.0
MAX_SPEED = 2.5
EDGE_S = 0.1
"""Sound begins before its first peak, and rings on after its last."""


@dataclass(frozen=True, slots=True)
class Line:
    """The other sound is at `offset_s + speed * time_s`, and `pitch` octaves lower."""

    offset_s: float
    speed: float
    pitch: float

    def other_s(self, time_s: float) -> float:
        return self.offset_s + self.speed * time_s


@dataclass(frozen=True, slots=True)
class SoundSegment:
    """Some seconds of one sound that play some seconds of another."""

    start_s: float
    end_s: float
    other_start_s: float
    other_end_s: float
    speed: float
    """It is 2 if this sound runs twice as fast as the other."""
    pitch: float
    """This sound is so many octaves higher."""
    evidence: float
    """The log-likelihood that the two are one recording, against chance."""

    @property
    def length_s(self) -> float:
        return self.end_s - self.start_s

    def other_s(self, time_s: float) -> float:
        return self.other_start_s + self.speed * (time_s - self.start_s)

    def reversed(self) -> "SoundSegment":
        times_s = self.other_start_s, self.other_end_s, self.start_s, self.end_s
        return SoundSegment(*times_s, 1 / self.speed, -self.pitch, self.evidence)


@dataclass(frozen=True, slots=True)
class _Comparison:
    """Some peaks of one sound, in order of time, as they lie over the other."""

    times_s: Array
    agrees: Array
    chances: Array
    pairs: Array
    """A row for each peak that agrees: its time, the other's time, and how much higher it is."""

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(*(np.concatenate([getattr(part, each.name) for part in parts]) for each in fields(cls)))

    def evidence(self, survival: float = SURVIVAL) -> Array:
        """Return each peak's log-likelihood that such a share of the peaks survives, against none."""
        return np.asarray(np.log(1 - survival + survival * self.agrees / self.chances.clip(max=1)))


def propose(mine: Triplets, theirs: Triplets, change: Change) -> Line | None:
    """Return the line that most pairs of triplets with one term agree on, if enough do."""
    _, ours, others = np.intersect1d(mine.terms(change), theirs.terms(), return_indices=True)
    if len(ours) < MIN_AGREEING_TRIPLETS:
        return None
    step = -(-len(ours) // MAX_PROPOSALS)
    ours, others = ours[::step], others[::step]
    times_s, other_times_s = mine.times_s[ours], theirs.times_s[others]
    shifts = mine.octaves[ours] - theirs.octaves[others]
    speeds, pitches = theirs.lengths_s[others] / mine.lengths_s[ours], shifts.mean(axis=1)

    apart_s = times_s[:, 0] - times_s[:, :1]
    drift_s = other_times_s[:, 0] - other_times_s[:, :1] - speeds[:, None] * apart_s
    agree = np.abs(pitches - pitches[:, None]) < TOLERANCE_OCTAVES
    agree &= np.abs(speeds / speeds[:, None] - 1) < 0.08
    agree &= np.abs(drift_s) < 2 * TOLERANCE_S + 0.03 * np.abs(apart_s)
    best = agree[agree.sum(axis=1).argmax()]
    if best.sum() < MIN_AGREEING_TRIPLETS:
        return None
    return _fitted(np.column_stack([each[best].ravel() for each in (times_s, other_times_s, shifts)]))


def align(peaks: Array, others: Array, line: Line, start_s: float, end_s: float) -> SoundSegment | None:
    """Try a line on some seconds of a sound, and if it holds there follow it both ways."""
    for slack in 2, 1, 1:
        seed = _compare(peaks, others, line, start_s, end_s, slack)
        if (better := _fitted(seed.pairs)) is None:
            return None
        line = better
    if _best_run(seed.evidence())[2] < MIN_SEED_EVIDENCE:
        return None
    before = _follow(peaks, others, seed, line, start_s, -STEP_S)
    after = _follow(peaks, others, seed, line, end_s, STEP_S)
    whole = _Comparison.joined([*reversed(before), seed, *after])
    first, last, _ = _best_run(whole.evidence())
    # Where most peaks agree, a few that do so beyond the ends are chance.
    first, last, _ = _best_run(whole.evidence(max(SURVIVAL, whole.agrees[first : last + 1].mean() / 2)))
    times_s, evidence = whole.times_s, float(whole.evidence()[first : last + 1].sum())
    pairs = whole.pairs[(whole.pairs[:, 0] >= times_s[first]) & (whole.pairs[:, 0] <= times_s[last])]
    line = _fitted(pairs) or line
    start_s = max(float(times_s[first]) - EDGE_S, -line.offset_s / line.speed, 0)
    end_s = float(times_s[last]) + EDGE_S
    ends_s = start_s, end_s, max(line.other_s(start_s), 0), line.other_s(end_s)
    return SoundSegment(*ends_s, line.speed, line.pitch, evidence)


def _follow(
    peaks: Array, others: Array, seed: _Comparison, line: Line, from_s: float, step_s: float
) -> list[_Comparison]:
    """The line is fitted again to the latest steps, so that its error does not grow with the distance."""
    steps, fading = [seed], 0.0
    while fading < MAX_FADING and peaks["time_s"][0] <= from_s <= peaks["time_s"][-1]:
        steps.append(_compare(peaks, others, line, *sorted((from_s, from_s + step_s))))
        from_s += step_s
        gained = steps[-1].evidence().sum() if len(steps[-1].times_s) else -MAX_FADING / 4
        fading = max(0, fading - gained)
        if gained > 0:
            line = _fitted(np.concatenate([each.pairs for each in steps[-FITTED_STEPS:]])) or line
    return steps[1:]


def _compare(
    peaks: Array, others: Array, line: Line, start_s: float, end_s: float, slack: float = 1
) -> _Comparison:
    mine = between(peaks, start_s, end_s)
    theirs = between(others, line.other_s(start_s) - CHANCE_REACH_S, line.other_s(end_s) + CHANCE_REACH_S)
    times_s, other_times_s = mine["time_s"].astype(np.float64), theirs["time_s"].astype(np.float64)
    shifts = mine["octave"].astype(np.float32)[:, None] - theirs["octave"].astype(np.float32)
    at_pitch = np.abs(shifts - line.pitch) < TOLERANCE_OCTAVES
    at_time = np.abs((line.offset_s + line.speed * times_s)[:, None] - other_times_s) < slack * TOLERANCE_S
    rows, columns = np.nonzero(at_pitch & at_time)
    agrees = np.bincount(rows, minlength=len(mine)) > 0
    # Songs share beats and scales, so chance is that of a peak on this beat having this note.
    by_chance = (at_time.sum(axis=1) - agrees + 1) * (at_pitch.sum(axis=1) - agrees) / max(len(theirs), 1)
    pairs = np.column_stack([times_s[rows], other_times_s[columns], shifts[rows, columns]])
    return _Comparison(times_s, agrees, MIN_CHANCE + by_chance, pairs)


def _fitted(pairs: Array) -> Line | None:
    """Fit a line by least squares, or return None if the pairs do not fix a plausible one."""
    if len(pairs) < 2 * MIN_AGREEING_TRIPLETS:
        return None
    means = pairs.mean(axis=0)
    times_s, other_times_s, _ = (pairs - means).T
    speed = float(times_s @ other_times_s / max(times_s @ times_s, 1e-9))
    if not 1 / MAX_SPEED < speed < MAX_SPEED:
        return None
    return Line(float(means[1] - speed * means[0]), speed, float(means[2]))


def _best_run(evidence: Array) -> tuple[int, int, float]:
    """Return the first and last position of the run with the greatest sum, and that sum."""
    sums = np.concatenate([[0], evidence.cumsum()])
    last = int((sums - np.minimum.accumulate(sums)).argmax())
    first = int(sums[: last + 1].argmin())
    return first, last - 1, float(sums[last] - sums[first])
