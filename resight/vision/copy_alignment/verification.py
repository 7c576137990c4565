"""Verifies a copy: whether a hypothesis about two videos leads to segments that the evidence bears out.

1. The hypothesis is refined to the moment and homography at which two thumbnails fit best (`alignment`).
2. The two strips are aligned in time and space, and followed both ways for as long as they agree.
3. At each tick their textures, and what moves in them, are correlated (`agreement`).
4. A run of agreeing ticks is a segment if its motion agrees, or if it is still and all but identical.

A near-still segment must then pass `stills`, which compares keyframes, and `discounts` drops shared footage
that makes no copy, such as an end card. `finder` runs it all for an upload, and `banked` for a bank.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from resight.models.arrays import Array
from resight.video.results import STRIP_RATE, strip_length
from resight.vision.copy_alignment import homographies
from resight.vision.copy_alignment.agreement import BLANK, MIN_MOTION, QUIET, could_be_copy, moves_otherwise
from resight.vision.copy_alignment.alignment import MAX_GAP_S, Aligner, Alignment
from resight.vision.copy_alignment.footage import Footage
from resight.vision.copy_alignment.hypotheses import Hypothesis
from resight.vision.copy_alignment.results import Changes, Segment
from resight.vision.detection.boxes import WHOLE

MIN_STILL_S = 1.0
"""The shortest still picture that makes a segment."""
MAX_RESTLESS = 0.3
"""The share of a still segment in which something may move, as at a slideshow's transitions."""
SAME_SCENE = 0.6
OTHER_TAKE_S = 1.0
"""Two videos are two takes if they move differently for this long, while as similar as `SAME_SCENE`."""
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
RIGHT_ANGLE_SLACK = 2
"""A rotation within this many degrees of a right angle is that angle."""

MIN_STILL_SIMILARITY = 0.975
"""Footage in which only the camera moves must correlate this well. Two photos of one thing do less."""
MIN_STRICT_MOTION = 0.72
"""Motion must correlate this well in a brief or retimed segment, or beside another take of its scene."""
MIN_MOVING_S = 0.45
"""This much agreeing motion proves a copy. Lower finds shorter excerpts, and chance agreements."""


class PairVerifier:
    """Verifies the hypotheses about one pair of videos, and remembers what their alignments have shown."""

    def __init__(self, max_speed: float) -> None:
        self._max_speed = max_speed
        self._compared: set[int] = set()
        self._are_two_takes = False

    def refine(self, upload: Footage, other: Footage, hypothesis: Hypothesis) -> Hypothesis | None:
        """The hypothesis with an exact homography, or None if the two pictures are unlike."""
        return Aligner(upload, other, self._max_speed, self._compared).refine(hypothesis)

    def align(self, upload: Footage, other: Footage, refined: Hypothesis) -> list[tuple[Segment, Array]]:
        """The segments that a hypothesis leads to, each with its homography."""
        if not (alignment := Aligner(upload, other, self._max_speed, self._compared).align(refined)):
            return []
        self._compared.update(alignment.ticks[could_be_copy(alignment.agreement)].tolist())
        self._are_two_takes |= shows_another_take(alignment)
        return list(cut_segments(alignment, upload, other, self._max_speed))

    def is_proved_by(self, segments: Sequence[Segment]) -> bool:
        """Where one camera took both videos, a stretch in which nothing happens proves nothing."""
        return any(segment.moves or not self._are_two_takes for segment in segments)


def cut_segments(
    alignment: Alignment, upload: Footage, other: Footage, max_speed: float
) -> Iterator[tuple[Segment, Array]]:
    """Yield the segments that an alignment bears out, each with the homography that fits it best."""
    fastest = max_speed * SPEED_SLACK
    # Two photos are videos of one tick.
    min_still = min(MIN_STILL_S * STRIP_RATE, strip_length(max(upload.played_s, other.played_s)))
    agreeing = np.flatnonzero(could_be_copy(alignment.agreement))
    for run in np.split(agreeing, np.flatnonzero(np.diff(agreeing) > MAX_GAP_S * STRIP_RATE) + 1):
        if len(run) < min(2, min_still):
            continue
        ends, agreement = run[[0, -1]], alignment.agreement[run[0] : run[-1] + 1]
        speed = float(np.diff(alignment.other_ticks[ends])[0] / np.ptp(ends)) if len(run) > 1 else 1.0
        if not 1 / fastest <= abs(speed) <= fastest:
            continue
        strictness = 1 if speed < 0 or shows_another_take(alignment) else abs(np.log2(speed))
        motion = _agreeing_motion(agreement, strictness)
        if motion or _looks_alike(agreement, min_still):
            ticks, other_ticks = alignment.ticks[ends], np.sort(alignment.other_ticks[ends])
            if (
                not motion
                and (frozen := _frozen(upload, ticks))
                and (other_frozen := _frozen(other, other_ticks))
            ):
                # Any moment of a frozen picture is any other, so all of it is shared.
                ticks, other_ticks, speed = np.array(frozen), np.array(other_frozen), 1.0
            homography = alignment.homographies[run[0] + agreement["similarity"].argmax()]
            segment = Segment(
                *seconds(ticks, 1, upload),
                *seconds(other_ticks, abs(speed), other),
                score=float(agreement["fidelity"][agreement["texture"] >= BLANK].mean().clip(0, 1)),
                motion=motion,
                changes=describe_changes(homography, speed, upload, other),
            )
            yield segment, homography


def _frozen(footage: Footage, ends: Array) -> tuple[int, int] | None:
    """The first and last ticks of the picture that stays between two ticks, if one does."""
    ticks = footage.frozen_around(footage.within(ends.mean(), ends.mean()).start)
    if ticks[0] > ends[0] + CUT_TICKS or ticks[-1] < ends[1] - CUT_TICKS:
        return None
    return min(ticks[0], round(ends[0])), max(ticks[-1], round(ends[1]))


def shows_another_take(alignment: Alignment) -> bool:
    """Whether the two videos show one scene in which different things happen."""
    differing = moves_otherwise(alignment.agreement) & (alignment.agreement["similarity"] >= SAME_SCENE)
    return bool(differing.sum() >= OTHER_TAKE_S * STRIP_RATE)


def _agreeing_motion(agreement: Array, strictness: float) -> float | None:
    """The correlation of what moves, if it proves a copy.

    Strictness, from 0 to 1, raises the bar: among all offsets and speeds, some passers-by keep step.
    """
    # The cuts into and out of a shared card are no motion of its own.
    inner = agreement[CUT_TICKS:-CUT_TICKS]
    busy = inner[(inner["activity"] >= QUIET) & (inner["texture"] >= BLANK)]
    weights = np.interp(busy["activity"], CLEAR_ACTIVITY, (0, 1))
    moving_s = weights.sum() / STRIP_RATE
    strictness = max(strictness, float(np.interp(moving_s, BRIEF_S, (1, 0))))
    needed = np.interp(strictness, (0, 1), (MIN_MOTION, MIN_STRICT_MOTION))
    if moving_s < MIN_MOVING_S:
        return None
    motion = float(np.average(busy["motion"], weights=weights))
    return motion if motion >= needed else None


def _looks_alike(agreement: Array, min_ticks: float) -> bool:
    shown = agreement[agreement["texture"] >= BLANK]
    restless = (shown["activity"] >= QUIET) & (shown["motion"] < MIN_STRICT_MOTION)
    return bool(
        len(shown) >= max(min_ticks, len(agreement) / 2)
        and restless.mean() <= MAX_RESTLESS
        and np.median(shown["fidelity"]) >= MIN_STILL_SIMILARITY
    )


def seconds(ticks: Array, tick_length: float, footage: Footage) -> tuple[float, float]:
    """Return the seconds at which the first tick starts and the last tick ends."""
    times_s = (ticks + 0.5 + np.array([-0.5, 0.5]) * tick_length) / STRIP_RATE
    start_s, end_s = times_s.clip(0, footage.duration_s).round(3).tolist()
    return start_s, end_s


def describe_changes(homography: Array, speed: float, upload: Footage, other: Footage) -> Changes:
    """A negative speed is footage that runs backwards."""
    shared = homographies.overlap(homography, WHOLE, WHOLE)
    shared = homographies.CORNERS if shared is None else shared
    forward = np.diag([upload.aspect, 1]) @ np.linalg.inv(homographies.slopes(homography, shared.mean(0)))
    forward /= [other.aspect, 1]
    mirrored = bool(np.linalg.det(forward) < 0)
    (a, b), (c, d) = forward * [-1 if mirrored else 1, 1]
    degrees = float(np.degrees(np.arctan2(c - b, a + d)))
    square = 90 * round(degrees / 90)
    degrees = square if abs(degrees - square) <= RIGHT_ANGLE_SLACK else round(degrees)
    return Changes(
        mirrored=mirrored,
        turn_degrees=int(180 - (180 - degrees) % 360),
        shown=round(min(1, homographies.area(homographies.apply(homography, shared))), 2),
        filled=round(homographies.area(shared), 2),
        speed=1.0 if abs(abs(speed) - 1) <= PLAIN_SPEED else round(abs(speed), 2),
        backwards=speed < 0,
        negative=upload.is_negative != other.is_negative,
    )
