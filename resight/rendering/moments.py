"""Chooses the keyframes that show a match, and finds where its boxes lie in them."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter

import numpy as np

from resight.rendering.thumbnails import largest_box
from resight.storage.catalog.analyses import played_s, rendition_at
from resight.storage.packs import nearest_keyframe
from resight.v1 import analysis_pb2
from resight.v1.analysis_pb2 import Keyframe, Object
from resight.v1.match_pb2 import Segment
from resight.v1.stored_pb2 import Analysis, EntryContents
from resight.vision.instance_search.example_files import Box

TRIED_MOMENTS = 9
"""This many moments are tried for the one to show first, as two videos' keyframes seldom fall together."""
CUT_MARGIN_S = 0.5
"""An alignment may be this far out, so a time this near to a cut may fall on its other side in a copy."""

_INSTANT_S = 1e-3
_TIME = attrgetter("time_s")


@dataclass(frozen=True, slots=True)
class FrameView:
    """Names a keyframe by its time, and perhaps a box in it."""

    time_s: float
    box: Box | None = None
    rendition: str = ""
    """It names the part of the file, such as its cover art, and is empty for the main track."""


@dataclass(frozen=True, slots=True)
class MatchedFrames:
    ours: FrameView
    theirs: FrameView | None
    step: int
    steps: int
    """This many keyframes of our video lie in the matched segments."""
    is_matched: bool = True
    """It is False if the segment lies between two keyframes, so that ours is only the nearest."""


def matched_frames(
    ours: Analysis,
    segments: Sequence[Segment],
    boxes: Sequence[analysis_pb2.Box],
    theirs: Analysis | EntryContents | FrameView | None,
    step: int | None = None,
    best_s: float | None = None,
) -> MatchedFrames | None:
    """Return one step through a match, by default the one that shows it best, or None without keyframes.

    `theirs` is the other side of a copy, which keeps time with ours, or else one view for every step.
    `best_s` is the time that shows it best, if that is known.
    """
    # A copy ends where its next frame begins, and a run of boxes ends on its last.
    beyond_s = _INSTANT_S if boxes else 0
    steps = [(each.time_s, segment) for segment in segments for each in _within(ours, segment, beyond_s)]
    if not steps:
        return None

    def moment(number: int) -> MatchedFrames:
        time_s, segment = steps[number]
        near = [box for box in boxes if segment.start_s <= box.time_s <= segment.end_s]
        other = theirs
        if isinstance(other, Analysis | EntryContents):
            other = _counterpart(ours, other, time_s, segment)
        is_matched = segment.start_s - _INSTANT_S <= time_s <= segment.end_s + _INSTANT_S
        return MatchedFrames(
            view_of(ours, time_s, box_at(near or boxes, time_s)), other, number, len(steps), is_matched
        )

    def penalty(each: MatchedFrames) -> tuple[float, ...]:
        """Penalise a small box, or a nearby cut and keyframes that are far apart, and then an end."""
        off_centre = abs(each.step - len(steps) / 2)
        if isinstance(theirs, Analysis | EntryContents) and each.theirs:
            apart_s = abs(each.theirs.time_s - other_time_s(*steps[each.step]))
            return (
                not each.is_matched,
                _may_straddle(ours, theirs, *steps[each.step]),
                round(apart_s, 1),
                off_centre,
            )
        return -round(each.ours.box[2] * each.ours.box[3] if each.ours.box else 0, 2), off_centre

    if step is None and best_s is not None:
        step = min(range(len(steps)), key=lambda number: abs(steps[number][0] - best_s))
    if step is not None:
        return moment(min(max(step, 0), len(steps) - 1))
    tried = np.unique(np.linspace(0, len(steps) - 1, TRIED_MOMENTS).round().astype(int)).tolist()
    return min(map(moment, tried), key=penalty)


def view_of(analysis: Analysis | EntryContents, time_s: float, box: Box | None = None) -> FrameView:
    rendition = rendition_at(analysis.media, time_s)
    return FrameView(time_s, box, rendition.name if rendition else "")


def step_of(analysis: Analysis, time_s: float) -> int:
    """Return the number of the first keyframe from a time on."""
    return bisect_left(analysis.keyframes, time_s, key=_TIME)


def nearest_step(analysis: Analysis, time_s: float) -> int:
    """Return the number of the keyframe that stands for a time."""
    return step_of(analysis, nearest_keyframe(analysis, time_s).time_s)


def length_s(analysis: Analysis) -> float:
    """Return a video's length as a player shows it."""
    return played_s(analysis.media)


def box_at(boxes: Sequence[analysis_pb2.Box], time_s: float) -> Box | None:
    """Interpolate between the two boxes around a time. Beyond the ends, return the nearest."""
    if not boxes:
        return None
    after = min(bisect_left(boxes, time_s, key=_TIME), len(boxes) - 1)
    pair = boxes[max(after - 1, 0) : after + 1]
    times = list(map(_TIME, pair))
    x, y, w, h = (float(np.interp(time_s, times, [getattr(box, side) for box in pair])) for side in "xywh")
    return x, y, w, h


def segments_and_boxes_of(found: Object) -> tuple[list[Segment], list[analysis_pb2.Box]]:
    """Return an object's segments and boxes, as evidence has them."""
    runs = sorted((each.boxes for each in found.tracklets if each.boxes), key=lambda run: run[0].time_s)
    segments = [Segment(start_s=run[0].time_s, end_s=run[-1].time_s) for run in runs]
    return segments, sorted((box for run in runs for box in run), key=_TIME)


def best_view(analysis: Analysis, object_id: str) -> FrameView | None:
    """Return the keyframe in which an object is largest."""
    box = largest_box(analysis, object_id)
    return box and view_of(analysis, box.time_s, (box.x, box.y, box.w, box.h))


def objects_in(analysis: Analysis, keyframe: Keyframe) -> Iterator[tuple[Object, Box]]:
    for found in analysis.objects:
        for tracklet in found.tracklets:
            boxes = tracklet.boxes if tracklet.shot == keyframe.shot else ()
            if boxes and boxes[0].time_s <= keyframe.time_s <= boxes[-1].time_s:
                yield found, box_at(boxes, keyframe.time_s) or (0, 0, 1, 1)


def _within(analysis: Analysis, segment: Segment, beyond_s: float) -> Sequence[Keyframe]:
    """Return the keyframes in a segment, or the nearest if it is too short to hold one."""
    keyframes = analysis.keyframes
    first, last = step_of(analysis, segment.start_s), step_of(analysis, segment.end_s + beyond_s)
    if first == last and keyframes:
        return [nearest_keyframe(analysis, (segment.start_s + segment.end_s) / 2)]
    return keyframes[first:last]


def _shot_within(analysis: Analysis | EntryContents, time_s: float, segment: Segment) -> tuple[float, float]:
    """Return the part of a segment that lies in the shot shown at a time."""
    shot = analysis.shots[_shot_at(analysis, time_s)]
    return max(shot.start_s, segment.start_s), min(shot.end_s, segment.end_s)


def _shot_at(analysis: Analysis | EntryContents, time_s: float) -> int:
    return max(bisect_right(analysis.shots, time_s, key=attrgetter("start_s")) - 1, 0)


def _may_straddle(ours: Analysis, theirs: Analysis | EntryContents, time_s: float, segment: Segment) -> bool:
    """Say whether a copy holds only a scrap of the shot at a time, or only one side has a cut near it."""

    def is_near_cut(analysis: Analysis | EntryContents, at_s: float) -> bool:
        return _shot_at(analysis, at_s - CUT_MARGIN_S) != _shot_at(analysis, at_s + CUT_MARGIN_S)

    start_s, end_s = _shot_within(ours, time_s, segment)
    cuts_differ = is_near_cut(ours, time_s) != is_near_cut(theirs, other_time_s(time_s, segment))
    return end_s - start_s < 2 * CUT_MARGIN_S or cuts_differ


def _counterpart(
    ours: Analysis, theirs: Analysis | EntryContents, time_s: float, segment: Segment
) -> FrameView | None:
    """Find their keyframe for one of ours, in the shot that they show at a time clear of our cuts."""
    if not theirs.keyframes:
        return None
    start_s, end_s = _shot_within(ours, time_s, segment)
    margin_s = min(CUT_MARGIN_S, (end_s - start_s) / 2)
    inner_s = min(max(time_s, start_s + margin_s), end_s - margin_s)
    shot, other_s = _shot_at(theirs, other_time_s(inner_s, segment)), other_time_s(time_s, segment)
    nearest = min(theirs.keyframes, key=lambda each: (each.shot != shot, abs(each.time_s - other_s)))
    return view_of(theirs, nearest.time_s)


def other_time_s(time_s: float, segment: Segment) -> float:
    """Map a time in a segment to the other video's clock."""
    other_s = sorted((segment.other_start_s, segment.other_end_s), reverse=segment.backwards)
    return float(np.interp(time_s, (segment.start_s, segment.end_s), other_s))
