"""The settings of banks and verdicts."""

from pydantic import NonNegativeInt, PositiveFloat, PositiveInt

from resight.settings.base import Group


class FloodSettings(Group):
    """An entry that nobody has confirmed is suspended once it has matched a flood of uploads."""

    videos: PositiveInt = 500
    """The number of matching uploads that makes a flood. A lower number stops a mistaken entry sooner, and
    has people confirm more entries that are merely popular."""
    window_s: PositiveFloat = 3600
    """The seconds within which those uploads are counted. A longer window suspends more entries."""


class PictureSettings(Group):
    """These settings choose the banked pictures that an upload is compared with in full."""

    compare_all: NonNegativeInt = 48
    """The number of oldest pictures that are compared with every chunk, while the rest must win a vote
    first. A higher number finds fainter pictures, and each one adds to the time of every upload."""
    min_vote: PositiveFloat = 2.0
    """The weight of inliers with which a picture wins the vote. A lower weight finds fainter pictures, and
    spends more time on comparing them."""


class ModerationSettings(Group):
    """These settings govern floods, and the work of checking uploads against banks."""

    flood: FloodSettings = FloodSettings()
    pictures: PictureSettings = PictureSettings()
    lease_s: PositiveFloat = 30
    """The seconds after which another process takes over the bank job or index repair of one that died.
    With a shorter lease, a process that is merely slow may lose its work."""
