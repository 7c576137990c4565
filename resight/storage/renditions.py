"""Reads a stored analysis's renditions: the main track, and what follows it on the analysis's clock."""

from resight.v1.analysis_pb2 import Media, Rendition


def played_s(media: Media) -> float:
    """The length that a player shows."""
    return media.renditions[0].end_s if media.renditions else media.duration_s


def rendition_at(media: Media, time_s: float) -> Rendition | None:
    """The rendition that a time lies in, or None if that is the main one."""
    return next((each for each in reversed(media.renditions[1:]) if each.start_s <= time_s), None)
