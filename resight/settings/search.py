"""Settings of local features and of search by example."""

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from resight.settings.base import Group


class FeatureSettings(Group):
    long_side: int = Field(default=480, ge=32)
    """Pixels at which points are found. Larger finds smaller things, and time grows with its square."""
    sampled_side: int = Field(default=480, ge=32)
    """Past this, SIFT seeks the same points with fewer pixels and less blur. Time grows with its cube."""
    max_points: PositiveInt = 600
    """Points kept of a keyframe. More finds things in clutter, and costs time and 42 bytes each."""
    min_contrast: PositiveFloat = 0.015
    """SIFT's contrast threshold. Lower finds points in dark or smooth footage, and in noise."""
    gap_s: PositiveFloat = 1.0
    """Time between described keyframes. Lower finds briefer sightings, and costs time and storage."""


class ExampleSettings(Group):
    max_bytes: PositiveInt = 64 << 20
    max_pixels: PositiveInt = 120_000_000
    """Larger pictures are refused before they are decoded."""
    min_side: PositiveInt = 16
    """Pixels. A narrower picture or box is refused."""
    sides: tuple[PositiveInt, ...] = (256, 128, 64, 40)
    """Sizes at which the example is described: the side of a square of the same area, in pixels."""
    squeezes: tuple[PositiveFloat, ...] = (0.6, 1.67)
    """Changes of shape that stand for slanted views. Each finds more of those, and slows matching."""
    points_a_view: PositiveInt = 150
    """More finds partly hidden things, and slows matching."""
    mirrored: bool = True
    inverted: bool = True
    """Also look for the example with light and dark swapped, as logos often are."""


class ShortlistSettings(Group):
    chunk_frames: PositiveInt = 3
    """Frames in a chunk. More makes fewer points in the index, among whose words a small thing is lost."""
    query_terms: PositiveInt = 2500
    """More ranks better, and slows the index."""
    turned_weight: float = Field(default=0.75, gt=0, le=1)
    """Of an example that is not upright. Higher ranks turned things sooner, and upright ones later."""
    chunks: PositiveInt = 1500
    """How many a search with a deadline takes from the index. More finds fainter things, if time allows."""
    unhurried_chunks: PositiveInt = 8000
    """The same for a search with none: some six hours of video, which take a few seconds."""
    close_chunks: PositiveInt = 80
    """How many of the best, beyond those that plainly hold the thing, have all their points compared."""


class PathSettings(Group):
    partitions: PositiveInt = 16
    """Rounds of random partition. More gives smoother confidence maps, and costs time."""
    grid: tuple[PositiveInt, PositiveInt] = (8, 4)
    """Cells of a partition, along a frame's long and short side."""
    seed: int = 0
    map_side: int = Field(default=32, ge=4)
    """Steps along a confidence map's long side. More places windows better, and costs its square."""
    beta: NonNegativeFloat = 2.0
    """The threshold of equation 3, in mean confidences. Higher gives shorter paths and smaller windows."""
    window_sides: tuple[PositiveFloat, ...] = (0.08, 0.14, 0.25, 0.45)
    """Sizes of windows, as shares of the frame's long side."""
    reach: NonNegativeFloat = 0.25
    """How far a path may move between frames, as a share of the long side."""
    max_path: bool = True
    """Off, each frame's best window is taken alone: the baseline that Max-Path is measured against."""
    paths_a_chunk: PositiveInt = 3
    """More finds further sightings in one chunk, and things in clutter, and costs time."""


class CheckSettings(Group):
    geometry: bool = True
    """Off, paths are returned as the phrases score them, and none is confident."""
    patience: PositiveInt = 30
    """Checking ends after this many candidates in a row are not confident. More finds fainter things."""
    confident_score: float = Field(default=0.6, gt=0, lt=1)
    """Higher raises the precision of `confident` and lowers its recall."""
    follow_likeness: PositiveFloat = 0.35
    """How like its first sight a thing must stay to be followed. Lower outlasts occlusion, and strays."""
    followed_unsure: NonNegativeInt = 4
    """How many hits that are not confident are followed too. The rest keep one box."""
    plain_chance: PositiveFloat = 0.45
    """An example so plain that chance gives it this likeness is also judged by embeddings."""
    embedded_crops: NonNegativeInt = 8
    """How many of its unsure hits are. Each costs one pass of the embedder."""


class ServingSettings(Group):
    limit_s: PositiveFloat = 10
    """The longest that `serve` gives a search, whatever the call's own deadline."""
    at_once: PositiveInt = 1
    """Searches that `serve` runs together. They share one interpreter, so more slows its other lookups."""


class SearchSettings(Group):
    features: FeatureSettings = FeatureSettings()
    example: ExampleSettings = ExampleSettings()
    shortlist: ShortlistSettings = ShortlistSettings()
    paths: PathSettings = PathSettings()
    checks: CheckSettings = CheckSettings()
    serving: ServingSettings = ServingSettings()
