"""Settings of the networks, and of detection, tracking and re-identification."""

from resight.settings.base import Group


class InferenceSettings(Group):
    cores: int = 2
    """How many networks run at once, each on one core."""


class DetectionSettings(Group):
    pixels: int = 320 * 576
    """The area that keyframes are scaled to. More finds smaller objects, at a cost in proportion."""


class TrackingSettings(Group):
    cpsn: bool = True
    """Compare appearance as well as motion."""


class ReidSettings(Group):
    confident_score: float = 0.8
    """The score from which a match is confident. Higher is more precise and finds fewer."""
