"""Decides what the near hashes of a list prove. A list has no pixels, so the hashes are all that is known."""

import numpy as np

from resight.models.arrays import Array
from resight.moderation.hash_lists.hashes import frames_of
from resight.moderation.signals.hash_candidates import PAIR
from resight.moderation.signals.hash_verification import (
    MAX_GAP_S,
    UNSEEN_GRAPHIC_DISTANCE,
    are_graphics,
    boxes_of,
    runs_of,
    score_of,
    segment_of,
)
from resight.v1.analysis_pb2 import Media
from resight.v1.hash_list_pb2 import HASH_TYPE_VPDQ, StoredHash
from resight.v1.match_pb2 import Segment
from resight.v1.moderation_pb2 import KIND_HASH, Evidence
from resight.video import pdq
from resight.vision.copy_alignment.discounts import MAX_CARD_S

HIT = np.dtype([("shown", "<i8"), ("frame", "<i8"), ("distance", "<i2")])
"""The numbers of an upload's view and of an entry's frame whose hashes are near."""
THE_FILE = -1
"""This stands for a view where the upload's file has the entry's digest."""

MIN_STRETCH_S = 2.0
"""So much of a listed video is a stretch of footage. Less calls for review, unless it is most of it."""
MAX_STEP_S = 2.0
"""A listed frame stands for the time until the next, up to this."""
CARD_BITS = 16
"""The frames of a still card lie this near its outermost."""
CUT_BITS = 64
"""Frames this far apart show different things."""


def evidence_of(
    entry_id: str, listed: StoredHash, hits: Array, shown: Array, media: Media
) -> Evidence | None:
    """Return the evidence in one upload's `HIT`s with one entry, if any holds."""
    found = Evidence(entry_id=entry_id, kind=KIND_HASH)
    is_video = listed.type == HASH_TYPE_VPDQ
    if (hits["shown"] == THE_FILE).any():
        found.score = 1
        found.segments.append(Segment(end_s=media.duration_s))
        return found
    if is_video:
        hits = hits[~_cards(frames_of(listed.value))[hits["frame"]]]
    elif not listed.quality:  # then only the upload can tell whether the hash rests on any detail
        hits = hits[shown["quality"][hits["shown"]] >= pdq.MIN_QUALITY]
    if not len(hits):
        return None

    pairs = np.zeros(len(hits), PAIR)
    pairs["shown"], pairs["distance"] = shown[hits["shown"]], hits["distance"]
    # Graphics that only share a layout have near hashes too.
    is_sure = ~are_graphics(pairs["shown"]) | (pairs["distance"] <= UNSEEN_GRAPHIC_DISTANCE)
    found.score = score_of(pairs)
    if is_video:
        times_s = frames_of(listed.value)["time_s"]
        step_s = min(float(np.median(np.diff(times_s))), MAX_STEP_S) if len(times_s) > 1 else 0
        pairs["banked"]["start_s"] = pairs["banked"]["end_s"] = times_s[hits["frame"]]
        found.inconclusive = not _is_footage(np.unique(hits["frame"][is_sure]), times_s, step_s)
        found.segments.extend(segment_of(run, False) for run in runs_of(pairs, MAX_GAP_S + 2 * step_s))
    else:
        found.inconclusive = not is_sure.any()
        for run in runs_of(pairs):
            found.segments.append(segment_of(run, True))
            found.boxes.extend(boxes_of(run))
    return found


def _cards(frames: Array) -> Array:
    """Mark a still opening or closing card, which unrelated videos share, unless it is most of the video."""
    is_card = np.zeros(len(frames), bool)
    for inwards in slice(None), slice(None, None, -1):
        hashes, times_s = frames["hash"][inwards], frames["time_s"][inwards]
        distances = pdq.distance(hashes, hashes[0])
        count = int(np.argmax(distances > CARD_BITS))
        lasts_s = abs(times_s[max(0, count - 1)] - times_s[0])
        # The frame after the card may be one of a fade.
        if 1 < count <= len(frames) / 2 and lasts_s <= MAX_CARD_S and distances[count:][:2].max() >= CUT_BITS:
            is_card[inwards][:count] = True
    return np.zeros_like(is_card) if is_card.all() else is_card


def _is_footage(matched: Array, times_s: Array, step_s: float) -> bool:
    """Say whether some frames of a listed video are enough to block. Its ends may be cards that move."""
    if 2 * len(matched) > len(times_s):
        return True
    is_inner = (times_s[matched] > times_s[0] + MAX_CARD_S) & (times_s[matched] < times_s[-1] - MAX_CARD_S)
    touches_an_end = bool(np.isin(matched, [0, len(times_s) - 1]).any())
    return (len(matched) - 1) * step_s >= MIN_STRETCH_S - 0.1 and (bool(is_inner.any()) or not touches_an_end)
