"""Settings of local features and of search by example."""

from pydantic import Field, PositiveFloat, PositiveInt

from resight.settings.base import Group


class FeatureSettings(Group):
    """Which keyframes get local features, and how many. Search, copies and banks all use them."""

    long_side: int = Field(default=480, ge=32)
    """Points are found at this many pixels. Larger finds smaller things, and time grows with its square."""
    sampled_side: int = Field(default=320, ge=32)
    """SIFT seeks its finest points in twice this many pixels. It counts from half of `long_side` to all of
    it. Higher places small points more exactly, and takes longer."""
    max_points: PositiveInt = 700
    """A keyframe keeps this many points. More finds things in clutter, and costs time and 42 bytes each."""
    gap_s: PositiveFloat = 1.0
    """Described keyframes are this far apart. Lower finds briefer sightings, and costs time and storage."""


class ExampleSettings(Group):
    """What a search or a bank accepts as an example."""

    max_bytes: PositiveInt = 64 << 20
    """An example's file may have this many bytes. Raising it lets each request hold more memory."""


class ShortlistSettings(Group):
    """How many chunks of video a search examines."""

    chunks: PositiveInt = 2000
    """A search with a deadline takes this many from the index. More finds fainter things, if time allows."""
    unhurried_chunks: PositiveInt = 8000
    """A search with no deadline takes this many, some six hours of video. More takes longer."""
    close_chunks: PositiveInt = 120
    """This many of the best, beyond those that plainly hold the thing, have all their points compared.
    More finds fainter things, and takes longer."""


class PathSettings(Group):
    """Switches that measure randomized visual phrases and Max-Path."""

    partitions: PositiveInt = 16
    """A frame is partitioned at random this many times. More gives smoother confidence maps, more slowly."""
    max_path: bool = True
    """Windows are joined into paths by Max-Path. Turning this off takes each frame's best window alone,
    which is the paper's baseline."""


class CheckSettings(Group):
    """A switch that measures the paper's method without resight's checks."""

    geometry: bool = True
    """Paths are verified by their geometry and pixels. Turning this off returns them as the phrases score
    them, and none is confident."""


class ServingSettings(Group):
    """How much of a server searches may take."""

    limit_s: PositiveFloat = 10
    """`serve` gives a search at most this long, whatever the call's deadline. Lower examines fewer chunks."""
    at_once: PositiveInt = 1
    """`serve` runs this many searches together. They share one interpreter, so more slows other lookups."""


class SearchSettings(Group):
    """Local features, and search by example."""

    features: FeatureSettings = FeatureSettings()
    example: ExampleSettings = ExampleSettings()
    shortlist: ShortlistSettings = ShortlistSettings()
    paths: PathSettings = PathSettings()
    checks: CheckSettings = CheckSettings()
    serving: ServingSettings = ServingSettings()
