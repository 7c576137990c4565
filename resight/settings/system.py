"""Settings of the matcher and of the in-process runner."""

from pydantic import PositiveInt

from resight.settings.base import Group


class MatchingSettings(Group):
    candidates: PositiveInt = 20
    """How many neighbours the index gives for each major object. More finds more of a common object."""
    matches_per_video: PositiveInt = 200
    """The most matches that a video records when it arrives, best first. It bounds the catalog's growth."""


class PipelineSettings(Group):
    videos: PositiveInt | None = None
    """How many videos are in hand at once; by default one more than `inference.cores`.

    More keeps the cores busier, and takes more memory.
    """
