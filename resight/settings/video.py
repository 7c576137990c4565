"""How a video is read, cut into shots and thinned to keyframes."""

from pydantic import Field, PositiveFloat, PositiveInt

from resight.settings.base import Group

GIB = 1 << 30


class Limits(Group):
    """A video past any of these fails, with the limit's name in its error."""

    max_bytes: PositiveInt = 16 * GIB
    """The file's size."""
    max_pixels: PositiveInt = 8192 * 4352
    """Pixels in one frame. The default admits 8K."""
    max_duration_s: PositiveFloat = 4 * 3600
    """The video's length, by its timestamps."""
    max_decode_s: PositiveFloat = 8 * 3600
    """Time spent waiting for the decoder, over one video."""
    max_stall_s: PositiveFloat = 120
    """Time spent waiting for the decoder's next keyframe."""
    max_memory_bytes: PositiveInt = 3 * GIB
    """Resident memory of the decoder's process."""


class ShotSettings(Group):
    max_frame_gap_s: float = Field(default=0.1, ge=0)
    """Frames may go undecoded while their neighbours are this close. Higher is faster, and cuts come late."""
    min_histogram_change: float = Field(default=0.3, ge=0, le=1)
    """Share of the colour histogram that moves at a cut."""


class KeyframeSettings(Group):
    long_side: int = Field(default=640, ge=32)
    """Pixels. Larger shows smaller objects and costs storage. Frames are never enlarged."""
    jpeg_quality: int = Field(default=85, ge=1, le=100)
    """Higher keeps more detail and costs storage."""
    min_gap_s: PositiveFloat = 0.2
    """Time between keyframes in the fastest motion. Lower tracks better and runs the detector more."""
    max_gap_s: PositiveFloat = 2.0
    """Time between keyframes where nothing moves."""


class VideoSettings(Group):
    limits: Limits = Limits()
    shots: ShotSettings = ShotSettings()
    keyframes: KeyframeSettings = KeyframeSettings()
