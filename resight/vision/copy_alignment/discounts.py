"""Shared footage that does not make two videos copies: cards, bumpers, and what many videos carry."""

from collections.abc import Sequence

import numpy as np

from resight.models.arrays import Array
from resight.settings.copies import DiscountSettings
from resight.video.results import STRIP_RATE
from resight.vision.copy_alignment import stacks
from resight.vision.copy_alignment.footage import Footage, content_box
from resight.vision.copy_alignment.results import AlignedCopy, Segment

SLACK_S = 0.75
"""How far a segment's end may lie from a cut, or from the end of its video, and still be at it."""
MIN_SLIDES = 3
"""So many shared still pictures are a slideshow, and fewer may be cards."""

MAX_CARD_S = 5.5
"""Platforms' end cards last from two to five seconds."""
MIN_REST_S = 1.0
"""What a video must hold beside its cards. With less, the cards are what was banked."""
FLAT_LEVELS = 0.6
"""A pixel is flat if the detail around it is weaker than this many grey levels."""
MIN_FLAT = 0.65
"""The share of a graphic that is flat. Dark or soft footage reaches 0.6."""
MAX_MOVING = 0.06
"""The share of a card that moves in a typical tick."""

Span = tuple[float, float]

MIN_RARE_S = 1.0
"""A copy must hold this much beside footage that many videos carry."""


def is_whole(copy: AlignedCopy, settings: DiscountSettings) -> bool:
    """Whether a copy covers nearly all of at least one of its two videos."""
    return max(copy.coverage, copy.other_coverage) >= settings.whole_coverage


def is_packaging(copy: AlignedCopy, upload: Footage, other: Footage, settings: DiscountSettings) -> bool:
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
    copies: Sequence[AlignedCopy], groups: dict[str, str], ticks: int, settings: DiscountSettings
) -> list[AlignedCopy]:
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
        or rare[shared].sum() >= MIN_RARE_S * STRIP_RATE
    ]


def _span(copy: AlignedCopy, ticks: int) -> Array:
    span = np.zeros(ticks, bool)
    for segment in copy.segments:
        span[segment.ticks.start : segment.ticks.stop] = True
    return span


def card_spans(footage: Footage) -> list[Span]:
    """The start and end, in seconds, of the card that opens a video and of the one that closes it.

    A card is a brief graphic, mostly flat and with little motion, that a shot boundary sets off.
    """
    end_s, cuts_s = footage.played_s, footage.cuts_s[footage.cuts_s < footage.played_s].tolist()
    openings = [(0.0, cut_s) for cut_s in cuts_s if cut_s <= MAX_CARD_S]
    closings = [(cut_s, end_s) for cut_s in reversed(cuts_s) if cut_s >= end_s - MAX_CARD_S]
    spans = [*_longest_card(footage, openings), *_longest_card(footage, closings)]
    return spans if end_s - sum(stop_s - start_s for start_s, stop_s in spans) >= MIN_REST_S else []


def _longest_card(footage: Footage, spans: list[Span]) -> list[Span]:
    """Of spans that each add one shot to the last, the longest in which every shot is a graphic."""
    found: list[Span] = []
    passed: set[int] = set()
    for start_s, end_s in spans:
        # A card's own background would pass for bars, so the footage beside it says where the bars are.
        around = footage.ticks_between(start_s - MIN_REST_S, end_s + MIN_REST_S)
        thumbnails = footage.thumbnails(around)
        size = np.tile(thumbnails.shape[:0:-1], 2)
        left, top, right, bottom = (content_box(thumbnails) * size).round().astype(int)
        ticks = [tick for tick in footage.ticks_between(start_s, end_s) if tick not in passed]
        if ticks and not _is_graphic(thumbnails[np.subtract(ticks, around.start), top:bottom, left:right]):
            break
        passed.update(ticks)
        found = [(start_s, end_s)]
    return found


def _is_graphic(thumbnails: Array) -> bool:
    flat = stacks.blur(np.abs(stacks.fine_detail(thumbnails)), 1.0) < FLAT_LEVELS
    return (
        bool(np.median(flat.mean(axis=(1, 2))) >= MIN_FLAT) and stacks.moving_share(thumbnails) <= MAX_MOVING
    )
