"""Finds the title and end cards of a banked video, which a platform may have put on many other videos."""

import numpy as np

from resight.models.arrays import Array
from resight.vision.copy_alignment import stacks
from resight.vision.copy_alignment.footage import Footage, content_box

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
