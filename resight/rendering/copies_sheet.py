"""A picture of copies: each video beside the one that it is a copy of, at the same moment of the footage."""

from collections.abc import Iterable, Iterator
from io import BytesIO
from itertools import islice
from pathlib import Path, PurePosixPath

import numpy as np
from PIL import Image

from resight.rendering.contact_sheet import MAX_PAIRS, Pair, write_pairs
from resight.rendering.copy_summary import what_changed
from resight.storage.catalog import analyses
from resight.storage.keyframes import nearest_keyframe, read_keyframes
from resight.storage.stores import Stores
from resight.v1.analysis_pb2 import Keyframe
from resight.v1.match_pb2 import Copy, CopyGroup
from resight.v1.stored_pb2 import Analysis

MOMENTS = 9
"""Moments of a segment that are tried, since two videos' keyframes seldom fall together."""


def write_copies_sheet(groups: Iterable[CopyGroup], output: Path, stores: Stores) -> None:
    write_pairs(islice(_pairs(groups, stores), MAX_PAIRS), "No copies", output)


def aligned_keyframes(copy: Copy, ours: Analysis, theirs: Analysis) -> tuple[Keyframe, Keyframe]:
    """Of the longest segment, the two keyframes that come nearest to showing one moment."""
    segment = max(copy.segments, key=lambda each: each.end_s - each.start_s)
    rate = (segment.other_end_s - segment.other_start_s) / (segment.end_s - segment.start_s)
    candidates = []
    for time_s in np.linspace(segment.start_s, segment.end_s, MOMENTS + 2)[1:-1].tolist():
        own = nearest_keyframe(ours, time_s)
        played_s = segment.end_s - own.time_s if segment.backwards else own.time_s - segment.start_s
        other_s = segment.other_start_s + played_s * rate
        other = nearest_keyframe(theirs, other_s)
        outside = not segment.start_s <= own.time_s < segment.end_s
        candidates.append(((outside, abs(other.time_s - other_s)), own, other))
    return min(candidates, key=lambda each: each[0])[1:]


def _pairs(groups: Iterable[CopyGroup], stores: Stores) -> Iterator[Pair]:
    def side(video_id: str, keyframe: Keyframe) -> tuple[Image.Image, str]:
        picture = Image.open(BytesIO(next(read_keyframes(stores.blobs, [keyframe]))))
        return picture, f"{PurePosixPath(video_id).name} at {keyframe.time_s:.1f} s"

    for video in (video for group in groups for video in group.videos if video.HasField("copy")):
        copy = video.copy
        ours, theirs = (
            analyses.analysis_of(stores.catalog, each) for each in (video.video_id, copy.other_video_id)
        )
        if ours.keyframes and theirs.keyframes:  # else one has just been replaced or deleted
            own, other = aligned_keyframes(copy, ours, theirs)
            shares = f"{copy.other_coverage:.0%} of the left is {copy.coverage:.0%} of the right"
            caption = ", ".join(filter(None, (shares, what_changed(copy))))
            yield Pair(caption, side(copy.other_video_id, other), side(video.video_id, own))
