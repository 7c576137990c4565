"""Cuts a track into the segments that its evidence bears out, and says what was changed."""

from collections.abc import Iterator, Sequence

import numpy as np

from resight.models.arrays import Array
from resight.settings.copies import AlignmentSettings
from resight.video.results import STRIP_RATE, strip_length
from resight.vision.copy_alignment import homographies
from resight.vision.copy_alignment.agreement import BLANK, QUIET, holds, moves_otherwise
from resight.vision.copy_alignment.alignment import Aligner, Alignment
from resight.vision.copy_alignment.footage import Footage
from resight.vision.copy_alignment.hypotheses import Hypothesis
from resight.vision.copy_alignment.results import Changes, Segment

MIN_STILL_S = 1.0
"""The shortest still picture that makes a segment."""
MAX_RESTLESS = 0.3
"""The share of a still segment in which something may move, as at a slideshow's transitions."""
SAME_SCENE = 0.6
OTHER_TAKE_S = 1.0
"""So much unlike motion, in pictures of that likeness, shows two takes."""
CLEAR_ACTIVITY = (0.25, 0.7)
"""Motion counts as evidence from the first of these, and in full from the second."""
BRIEF_S = (1.25, 3.0)
"""Motion is brief up to the first of these, and no longer so from the second."""
CUT_TICKS = 2
"""Ticks at a segment's end that a cut may disturb."""
SPEED_SLACK = 1.1
"""How far fitting may take a speed beyond those that are searched."""
PLAIN_SPEED = 0.02
"""A speed this close to one is one, as far as a short segment can tell."""
PLAIN_TURN = 2
"""The same, in degrees from a right angle."""


def cut_segments(
    track: Alignment, upload: Footage, other: Footage, settings: AlignmentSettings
) -> Iterator[tuple[Segment, Array]]:
    """Each segment, with the warp that fits it best."""
    fastest = settings.max_speed * SPEED_SLACK
    # Two photos are videos of one tick.
    min_still = min(MIN_STILL_S * STRIP_RATE, strip_length(max(upload.played_s, other.played_s)))
    held = np.flatnonzero(holds(track.agreement, settings))
    for run in np.split(held, np.flatnonzero(np.diff(held) > settings.max_gap_s * STRIP_RATE) + 1):
        if len(run) < min(2, min_still):
            continue
        ends, agreement = run[[0, -1]], track.agreement[run[0] : run[-1] + 1]
        speed = float(np.diff(track.other_ticks[ends])[0] / np.ptp(ends)) if len(run) > 1 else 1.0
        if not 1 / fastest <= abs(speed) <= fastest:
            continue
        doubt = 1 if speed < 0 or shows_another_take(track, settings) else abs(np.log2(speed))
        motion = _agreeing_motion(agreement, doubt, settings)
        if motion or _looks_alike(agreement, min_still, settings):
            ticks, other_ticks = track.ticks[ends], np.sort(track.other_ticks[ends])
            if (
                not motion
                and (frozen := _frozen(upload, ticks))
                and (other_frozen := _frozen(other, other_ticks))
            ):
                # Any moment of a frozen picture is any other, so all of it is shared.
                ticks, other_ticks, speed = np.array(frozen), np.array(other_frozen), 1.0
            warp = track.warps[run[0] + agreement["likeness"].argmax()]
            segment = Segment(
                *seconds(ticks, 1, upload),
                *seconds(other_ticks, abs(speed), other),
                score=float(agreement["fidelity"][agreement["texture"] >= BLANK].mean().clip(0, 1)),
                motion=motion,
                changes=describe_changes(warp, speed, upload, other),
            )
            yield segment, warp


def _frozen(footage: Footage, ends: Array) -> tuple[int, int] | None:
    """The first and last ticks of the picture that stays between two ticks, if one does."""
    ticks = footage.frozen_around(footage.within(ends.mean(), ends.mean()).start)
    if ticks[0] > ends[0] + CUT_TICKS or ticks[-1] < ends[1] - CUT_TICKS:
        return None
    return min(ticks[0], round(ends[0])), max(ticks[-1], round(ends[1]))


def shows_another_take(track: Alignment, settings: AlignmentSettings) -> bool:
    """Whether the two videos show one scene in which different things happen."""
    differing = moves_otherwise(track.agreement, settings) & (track.agreement["likeness"] >= SAME_SCENE)
    return bool(differing.sum() >= OTHER_TAKE_S * STRIP_RATE)


def _agreeing_motion(agreement: Array, doubt: float, settings: AlignmentSettings) -> float | None:
    """The correlation of what moves, if it proves a copy.

    Doubt, from 0 to 1, raises the bar: among all offsets and speeds, some passers-by keep step.
    """
    # The cuts into and out of a shared card are no motion of its own.
    inner = agreement[CUT_TICKS:-CUT_TICKS]
    busy = inner[(inner["activity"] >= QUIET) & (inner["texture"] >= BLANK)]
    weights = np.interp(busy["activity"], CLEAR_ACTIVITY, (0, 1))
    moving_s = weights.sum() / STRIP_RATE
    doubt = max(doubt, float(np.interp(moving_s, BRIEF_S, (1, 0))))
    needed = np.interp(doubt, (0, 1), (settings.min_motion, settings.min_doubtful_motion))
    if moving_s < settings.min_moving_s:
        return None
    motion = float(np.average(busy["motion"], weights=weights))
    return motion if motion >= needed else None


def _looks_alike(agreement: Array, min_ticks: float, settings: AlignmentSettings) -> bool:
    shown = agreement[agreement["texture"] >= BLANK]
    restless = (shown["activity"] >= QUIET) & (shown["motion"] < settings.min_doubtful_motion)
    return bool(
        len(shown) >= max(min_ticks, len(agreement) / 2)
        and restless.mean() <= MAX_RESTLESS
        and np.median(shown["fidelity"]) >= settings.min_still_likeness
    )


def seconds(ticks: Array, tick_length: float, footage: Footage) -> tuple[float, float]:
    """From the start of the first tick to the end of the last."""
    times_s = (ticks + 0.5 + np.array([-0.5, 0.5]) * tick_length) / STRIP_RATE
    start_s, end_s = times_s.clip(0, footage.duration_s).round(3).tolist()
    return start_s, end_s


def describe_changes(warp: Array, speed: float, upload: Footage, other: Footage) -> Changes:
    """A negative speed is footage that runs backwards."""
    shared = homographies.overlap(warp, homographies.WHOLE, homographies.WHOLE)
    shared = homographies.CORNERS if shared is None else shared
    forward = np.diag([upload.aspect, 1]) @ np.linalg.inv(homographies.slopes(warp, shared.mean(0)))
    forward /= [other.aspect, 1]
    mirrored = bool(np.linalg.det(forward) < 0)
    (a, b), (c, d) = forward * [-1 if mirrored else 1, 1]
    turn = float(np.degrees(np.arctan2(c - b, a + d)))
    square = 90 * round(turn / 90)
    turn = square if abs(turn - square) <= PLAIN_TURN else round(turn)
    return Changes(
        mirrored=mirrored,
        turn_degrees=int(180 - (180 - turn) % 360),
        shown=round(min(1, homographies.area(homographies.apply(warp, shared))), 2),
        filled=round(homographies.area(shared), 2),
        speed=1.0 if abs(abs(speed) - 1) <= PLAIN_SPEED else round(abs(speed), 2),
        backwards=speed < 0,
        negative=upload.is_negative != other.is_negative,
    )


class PairVerifier:
    def __init__(self, settings: AlignmentSettings) -> None:
        self._settings = settings
        self._compared: set[int] = set()
        self._are_two_takes = False

    def sharpen(self, upload: Footage, other: Footage, guess: Hypothesis) -> Hypothesis | None:
        """The guess with an exact warp, or None if the two pictures are unlike."""
        return Aligner(upload, other, self._settings, self._compared).sharpen(guess)

    def align(self, upload: Footage, other: Footage, sharpened: Hypothesis) -> list[tuple[Segment, Array]]:
        """The segments that a guess leads to, each with its warp."""
        if not (track := Aligner(upload, other, self._settings, self._compared).align(sharpened)):
            return []
        self._compared.update(track.ticks[holds(track.agreement, self._settings)].tolist())
        self._are_two_takes |= shows_another_take(track, self._settings)
        return list(cut_segments(track, upload, other, self._settings))

    def is_proved_by(self, segments: Sequence[Segment]) -> bool:
        """Where one camera took both videos, a stretch in which nothing happens proves nothing."""
        return any(segment.moves or not self._are_two_takes for segment in segments)
