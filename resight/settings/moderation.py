"""Settings of banks and verdicts."""

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from resight.settings.base import Group


class FloodSettings(Group):
    """An entry that nobody has confirmed is held once it has matched so many uploads in so long."""

    videos: PositiveInt = 500
    """Lower stops a mistaken entry sooner, and has people confirm more that are merely popular."""
    window_s: PositiveFloat = 3600


class BankedVideoSettings(Group):
    """As in `copies.candidates`. Fewer do here, since an entry that matches gives up its place."""

    hits: PositiveInt = 4
    rare_hits: PositiveInt = 1


class PictureSettings(Group):
    compare_all: NonNegativeInt = 48
    """So many of the oldest pictures are each compared with every chunk. The rest must win a vote first."""
    min_vote: PositiveFloat = 2.0
    """The weight of agreeing points that wins it. Lower finds fainter things, and compares more pictures."""
    min_compared: NonNegativeFloat = 1.5
    """The weight that a picture's points must reach, once all are compared, before its pixels are checked."""


class ModerationSettings(Group):
    flood: FloodSettings = FloodSettings()
    videos: BankedVideoSettings = BankedVideoSettings()
    pictures: PictureSettings = PictureSettings()
    objects: PositiveInt = 8
    """Entries that the index proposes for each look of an object. More finds one behind look-alikes."""
    patience: PositiveInt = 100
    """Looking back for a picture or an object ends after so many videos in a row, likeliest first, fail."""
    lease_s: PositiveFloat = 30
    """How long the job of a process that died waits for another."""
