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
SAME_PICTURE_BITS = 16
"""Hashes of one picture lie this near. Different subjects before one backdrop may come within 31 bits."""
CUT_BITS = 64
"""Frames this far apart show different things."""


def evidence_of(
    entry_id: str, listed: StoredHash, hits: Array, shown: Array, media: Media
) -> Evidence | None:
    """Return the evidence in one upload's `HIT`s with one entry, if any holds."""
    if (hits["shown"] == THE_FILE).any():
        found: Evidence | None = Evidence(score=1, segments=[Segment(end_s=media.duration_s)])
    elif listed.type == HASH_TYPE_VPDQ:
        found = _of_video(frames_of(listed.value), hits, shown)
    elif listed.quality:
        found = _of_picture(hits, shown)
    else:  # only the upload can tell whether the hash rests on any detail
        found = _of_picture(hits[shown["quality"][hits["shown"]] >= pdq.MIN_QUALITY], shown)
    if found:
        found.entry_id, found.kind = entry_id, KIND_HASH
    return found


def _of_picture(hits: Array, shown: Array) -> Evidence | None:
    if not len(hits):
        return None
    pairs = _pairs(hits, shown)
    runs = list(runs_of(pairs))
    return Evidence(
        score=score_of(pairs),
        inconclusive=not _are_sure(pairs).any(),
        segments=(segment_of(run, is_picture=True) for run in runs),
        boxes=(box for run in runs for box in boxes_of(run)),
    )


def _of_video(frames: Array, hits: Array, shown: Array) -> Evidence | None:
    is_card, times_s = _cards(frames), frames["time_s"]
    if is_card.mean() <= 0.5:  # else the card may be what the video was listed for
        hits = hits[~is_card[hits["frame"]]]
    if not len(hits):
        return None
    pairs = _pairs(hits, shown)
    pairs["banked"]["start_s"] = pairs["banked"]["end_s"] = times_s[hits["frame"]]
    step_s = min(float(np.median(np.diff(times_s))), MAX_STEP_S) if len(frames) > 1 else 0
    is_matched = np.zeros(len(frames), bool)
    is_matched[hits["frame"][_are_sure(pairs)]] = True
    is_footage = _is_footage(frames[~is_card], is_matched[~is_card], step_s)
    return Evidence(
        score=score_of(pairs),
        inconclusive=not is_footage or int(pairs["distance"].min()) > SAME_PICTURE_BITS,
        segments=(segment_of(run, is_picture=False) for run in runs_of(pairs, MAX_GAP_S + 2 * step_s)),
    )


def _pairs(hits: Array, shown: Array) -> Array:
    pairs = np.zeros(len(hits), PAIR)
    pairs["shown"], pairs["distance"] = shown[hits["shown"]], hits["distance"]
    return pairs


def _are_sure(pairs: Array) -> Array:
    """Graphics that only share a layout have near hashes too."""
    return np.asarray(~are_graphics(pairs["shown"]) | (pairs["distance"] <= UNSEEN_GRAPHIC_DISTANCE))


def _cards(frames: Array) -> Array:
    """Mark a still opening or closing card, which unrelated videos share, unless nothing else is left."""
    is_card = np.zeros(len(frames), bool)
    for inwards in slice(None), slice(None, None, -1):
        hashes, times_s = frames["hash"][inwards], frames["time_s"][inwards]
        distances = pdq.distance(hashes, hashes[0])
        count = int(np.argmax(distances > SAME_PICTURE_BITS))
        is_cut_off = distances[count:][:2].max() >= CUT_BITS  # the first frame may be one of a fade
        if count > 1 and is_cut_off and abs(times_s[count - 1] - times_s[0]) <= MAX_CARD_S:
            is_card[inwards][:count] = True
    return np.zeros_like(is_card) if is_card.all() else is_card


def _is_footage(frames: Array, is_matched: Array, step_s: float) -> bool:
    """Say whether some frames of a listed video are enough to block.

    A part that is still may be a card, and so may a short one at either end that moves.
    """
    if is_matched.mean() > 0.5:
        return True
    matched, (first_s, last_s) = frames[is_matched], frames["time_s"][[0, -1]]
    if round((len(matched) - 1) * step_s, 1) < MIN_STRETCH_S:
        return False
    moves = pdq.distance(matched["hash"], matched["hash"][0]).max() > SAME_PICTURE_BITS
    is_inner = (matched["time_s"] > first_s + MAX_CARD_S) & (matched["time_s"] < last_s - MAX_CARD_S)
    return bool(moves and (is_inner.any() or not is_matched[[0, -1]].any()))
