"""Settings of local features and of search by example."""

from pydantic import Field, PositiveFloat, PositiveInt

from resight.settings.base import Group


class FeatureSettings(Group):
    long_side: int = Field(default=512, ge=32)
    """Pixels at which points are found. Larger finds smaller things, and time grows with its square."""
    max_points: PositiveInt = 700
    """Points kept of a keyframe. More finds things in clutter, and costs time and 42 bytes each."""
    min_contrast: PositiveFloat = 0.015
    """SIFT's contrast threshold. Lower finds points in dark or smooth footage, and in noise."""
    gap_s: PositiveFloat = 1.0
    """Time between described keyframes. Lower finds briefer sightings, and costs time and storage."""


class SearchSettings(Group):
    features: FeatureSettings = FeatureSettings()
