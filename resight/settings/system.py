"""Settings of the matcher and of the in-process runner."""

from pydantic import PositiveInt

from resight.settings.base import Group


class MatchingSettings(Group):
    candidates: PositiveInt = 50
    """Neighbours asked of the index for each major object. More finds more of a common object, slower."""
    matches_per_video: PositiveInt = 500
    """The most matches that a video records when it arrives. It bounds the catalog's growth."""


class PipelineSettings(Group):
    videos_per_core: PositiveInt = 2
    """Videos in hand at once, for each of `inference.cores`. More leaves fewer gaps, and takes memory."""
    decoder_threads: PositiveInt = 2
    """Cores that share one decoding process. Fewer means more processes, each with its own start-up."""
