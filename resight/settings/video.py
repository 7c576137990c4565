"""How a video is read, cut into shots and thinned to keyframes."""

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from resight.settings.base import Group

GIB = 1 << 30


class Limits(Group):
    """A video past any of these fails, with the limit's name in its error."""

    max_bytes: PositiveInt = 16 * GIB
    """A file may have this many bytes. Raising it lets one download take more of the disk."""
    max_pixels: PositiveInt = 8192 * 4352
    """A frame may have this many pixels, which admits 8K. Raising it costs the decoder memory and time."""
    max_picture_pixels: PositiveInt = 120_000_000
    """A still picture may have this many pixels: twice as many in a JPEG, and half as many in a WebP or
    AVIF. Raising it costs the decoder memory."""
    max_tracks: PositiveInt = 16
    """This many tracks and pictures are examined in one file. A file with more does not fail, but is
    partial. Raising it lets one file take more time."""
    max_duration_s: PositiveFloat = 4 * 3600
    """A track may last this long, by its timestamps. Raising it lets one video hold a worker for longer."""
    max_decode_s: PositiveFloat = 8 * 3600
    """The decoder may spend this long on one video. Lowering it fails long videos on slow machines."""
    max_stall_s: PositiveFloat = 120
    """The decoder may take this long over its next keyframe. Raising it lets a bad file hang for longer."""
    max_memory_bytes: PositiveInt = 3 * GIB
    """The decoder's process may hold this much memory. Lowering it fails the largest frames."""


class ShotSettings(Group):
    """How a video is cut into shots."""

    max_frame_gap_s: NonNegativeFloat = 0.09
    """A frame is passed over if its neighbours are this close. Higher is faster, and cuts come later."""
    max_transition_s: PositiveFloat = 2.2
    """A dissolve, wipe or fade may last this long. Higher finds slower ones, and holds more frames."""
    max_flash_s: NonNegativeFloat = 0.35
    """A burst of light or dark ends no shot if it is this brief. Higher may pass over a very short shot."""
    max_blank_s: NonNegativeFloat = 1.0
    """A blank screen that lasts longer is a shot of its own, and no fade. Higher holds more frames."""


class KeyframeSettings(Group):
    """Which frames are kept for analysis, and how much room they take."""

    long_side: int = Field(default=640, ge=32)
    """Keyframes are shrunk to this many pixels. Larger shows smaller objects, and costs storage."""
    bytes_a_second: PositiveInt = 32_000
    """Keyframes may take this much in the long run. More tracks busy footage better, and costs storage."""
    reserve_bytes: PositiveInt = 12_000_000
    """A busy stretch may take this much beyond `bytes_a_second`. More keeps its quality up for longer."""
    skip_deblocking: bool = True
    """Block edges are left unsmoothed in video of twice `long_side` or more. Turning this off makes
    decoding a quarter slower, and keyframes slightly cleaner."""
    max_travel: PositiveFloat = 0.18
    """A thing may move this many of its own sizes between keyframes. Lower tracks better, and keeps more."""
    min_gap_s: PositiveFloat = 0.25
    """Keyframes are this far apart in the fastest motion. Lower tracks better, and runs the detector more."""
    max_gap_s: PositiveFloat = 2.0
    """Keyframes are this far apart where nothing moves. Lower costs storage and runs the detector more."""


class VideoSettings(Group):
    """How a video is read, cut into shots and thinned to keyframes."""

    limits: Limits = Limits()
    shots: ShotSettings = ShotSettings()
    keyframes: KeyframeSettings = KeyframeSettings()
