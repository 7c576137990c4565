"""Shared footage that does not make two videos copies: cards, bumpers, and what many videos carry."""

from collections.abc import Sequence

import numpy as np

from resight.models.arrays import Array
from resight.settings.copies import DiscountSettings
from resight.video.results import STRIP_RATE
from resight.vision.copy_alignment.footage import Footage
from resight.vision.copy_alignment.results import Copy, Segment

SLACK_S = 0.75
"""How far a segment's end may lie from a cut, or from the end of its video, and still be at it."""
MIN_SLIDES = 3
"""So many shared still pictures are a slideshow, and fewer may be cards."""


def is_whole(copy: Copy, settings: DiscountSettings) -> bool:
    return max(copy.coverage, copy.other_coverage) >= settings.whole_coverage


def is_packaging(copy: Copy, upload: Footage, other: Footage, settings: DiscountSettings) -> bool:
    """Whether the two share nothing but still cards, and intros and end cards that may move."""
    if is_whole(copy, settings):
        return False
    inner = [
        segment
        for segment in copy.segments
        if not (_is_bumper(segment, upload, settings) and _is_bumper(segment.reversed(), other, settings))
    ]
    slides = {
        shot
        for segment in inner
        for shot in range(
            np.searchsorted(upload.cuts_s, segment.start_s + SLACK_S),
            np.searchsorted(upload.cuts_s, segment.end_s - SLACK_S) + 1,
        )
    }
    return len(slides) < MIN_SLIDES and not any(segment.moves for segment in inner)


def _is_bumper(segment: Segment, footage: Footage, settings: DiscountSettings) -> bool:
    """A short stretch that opens or closes a video, set off by a cut. An excerpt seldom is so in both."""
    opens = segment.start_s <= SLACK_S and _at_cut(segment.end_s, footage)
    closes = segment.end_s >= footage.played_s - SLACK_S and _at_cut(segment.start_s, footage)
    return segment.length_s <= settings.max_bumper_s and (opens or closes)


def _at_cut(time_s: float, footage: Footage) -> bool:
    return bool((np.abs(footage.cuts_s - time_s) <= SLACK_S).any())


def drop_common(
    copies: Sequence[Copy], groups: dict[str, str], ticks: int, settings: DiscountSettings
) -> list[Copy]:
    """Drop the copies that rest on footage which many unrelated videos carry.

    A video is unrelated if what it shares with the upload is a small part of both, and a group counts once.
    So a re-upload of a viral clip, or a compilation that holds it, is always a copy of the clip itself.
    """
    spans = {copy.other_video_id: _span(copy, ticks) for copy in copies if not is_whole(copy, settings)}
    carriers: dict[str, Array] = {}
    for video_id, span in spans.items():
        carriers[groups[video_id]] = carriers.get(groups[video_id], False) | span
    rare = sum(carriers.values(), np.zeros(ticks)) < settings.common_carriers
    return [
        copy
        for copy in copies
        if (shared := spans.get(copy.other_video_id)) is None
        or rare[shared].all()
        or rare[shared].sum() >= settings.min_rare_s * STRIP_RATE
    ]


def _span(copy: Copy, ticks: int) -> Array:
    span = np.zeros(ticks, bool)
    for segment in copy.segments:
        span[segment.ticks.start : segment.ticks.stop] = True
    return span
