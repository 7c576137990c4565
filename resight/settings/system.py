"""Settings of the matcher, of the in-process runner and of monitoring."""

from typing import Annotated, Literal

from pydantic import Field, PositiveInt

from resight.settings.base import Group


class MatchingSettings(Group):
    candidates: PositiveInt = 50
    """Neighbours asked of the index for each major object. More finds more of a common object, slower."""
    places_a_group: PositiveInt = 20
    """The most of those that one group of copies may take. Fewer leaves more for other footage."""
    most_neighbours: PositiveInt = 4000
    """How far the index is searched past such copies, and past videos that an answer may not name."""
    matches_per_video: PositiveInt = 500
    """The most matches that a video records when it arrives. It bounds the catalog's growth."""


class PipelineSettings(Group):
    videos_per_core: PositiveInt = 2
    """Videos in hand at once, for each of `inference.cores`. More leaves fewer gaps, and takes memory."""
    decoder_threads: PositiveInt = 2
    """Cores that share one decoding process. Fewer means more processes, each with its own start-up."""


class MonitoringSettings(Group):
    host: str = "127.0.0.1"
    """Where /metrics, /livez and /readyz are served. They hold no ids, and ask for no token."""
    port: Annotated[int, Field(ge=0, le=65535)] | None = None
    """By default the first that is free from 9464 up, so that workers can share a machine."""
    log_level: Literal["DEBUG", "INFO", "WARNING", "ERROR"] = "INFO"
