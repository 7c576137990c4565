"""Compares two given sounds, with no index."""

from collections.abc import Iterable

import numpy as np

from resight.models.arrays import Array
from resight.vision.sound_alignment import triplets
from resight.vision.sound_alignment.alignment import SoundSegment
from resight.vision.sound_alignment.finder import MIN_LENGTH_S, Lookup, SoundHit, SoundSearch
from resight.vision.sound_alignment.triplets import LIKELY_CHANGES, WINDOW_S, Change

MIN_PEAKS = 24
"""Fewer peaks could not give the evidence that a match needs."""
SAMPLED_WINDOWS = 6
MIN_SAME = 0.5
"""Two sounds are the same if so much of the shorter one's peaks lie in what they share."""


def is_audible(peaks: Array) -> bool:
    """Say whether a sound has enough in it to be recognised. The two ends of a hum have not."""
    busy_s = len(np.unique(peaks["time_s"] // 0.5)) * 0.5
    return len(peaks) >= MIN_PEAKS and busy_s > MIN_LENGTH_S


def shared(peaks: Array, others: Array, windows: Iterable[int], speed: float = 0) -> list[SoundSegment]:
    """Find another sound in some windows of one. `speed` is a likely change, as a logarithm to base 2."""
    hinted = [Change(speed, speed), Change(speed, 0)] if abs(speed) > 0.1 else []
    search = SoundSearch(peaks, lookup_in(others), lambda _key: others, [*LIKELY_CHANGES, *hinted])
    for window in windows:
        search.search(window)
    return without_rivals(search.segments.get(None, []))


def plays_the_same(peaks: Array, others: Array, speed: float = 0) -> bool:
    """Say whether most of the shorter of two audible sounds is in the other. A shared intro is too little."""
    if np.ptp(peaks["time_s"]) > np.ptp(others["time_s"]):
        peaks, others, speed = others, peaks, -speed
    spans = [(each.start_s, each.end_s) for each in shared(peaks, others, sampled_windows(peaks), speed)]
    return bool(is_within(peaks, spans).mean() >= MIN_SAME)


def sampled_windows(peaks: Array) -> list[int]:
    """Choose a few windows, spread evenly over a sound's peaks."""
    times_s = np.quantile(peaks["time_s"], (np.arange(SAMPLED_WINDOWS) + 0.5) / SAMPLED_WINDOWS)
    return sorted({int(time_s // WINDOW_S) for time_s in times_s})


def is_within(peaks: Array, spans: Iterable[tuple[float, float]]) -> Array:
    """Say of each peak whether it lies in one of some spans of seconds."""
    inside = np.zeros(len(peaks), bool)
    for span in spans:
        inside[slice(*np.searchsorted(peaks["time_s"], span))] = True
    return inside


def lookup_in(peaks: Array) -> Lookup[None]:
    """Make an index of one sound, in memory."""
    indexed = dict(triplets.indexed_terms(peaks))
    terms = np.concatenate([np.empty(0, np.int64), *indexed.values()])
    order = np.argsort(terms)
    terms, owners = terms[order], np.repeat(np.array([*indexed], int), [*map(len, indexed.values())])[order]

    def best(query: Array, limit: int) -> list[SoundHit[None]]:
        last = np.searchsorted(terms, query, "right")
        counts = last - np.searchsorted(terms, query)
        scores = np.bincount(owners[np.repeat(last - counts.cumsum(), counts) + np.arange(counts.sum())])
        return [SoundHit(None, int(window), scores[window]) for window in np.argsort(-scores)[:limit]]

    return lambda queries, limit: [best(query, limit) for query in queries]


def without_rivals(segments: Iterable[SoundSegment]) -> list[SoundSegment]:
    """Put segments in order. Music repeats, so of two that explain the same seconds the stronger stays."""
    kept: list[SoundSegment] = []
    for one in sorted(segments, key=lambda each: -each.evidence):
        shared_s = sum(max(0, min(one.end_s, each.end_s) - max(one.start_s, each.start_s)) for each in kept)
        if shared_s < one.length_s / 2:
            kept.append(one)
    return sorted(kept, key=lambda each: each.start_s)
