"""How a video is read, cut into shots and thinned to keyframes."""

from typing import Annotated

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from resight.settings.base import Group

GIB = 1 << 30
Quality = Annotated[int, Field(ge=1, le=100)]
Share = Annotated[float, Field(ge=0, le=1)]


class Limits(Group):
    """A video past any of these fails, with the limit's name in its error."""

    max_bytes: PositiveInt = 16 * GIB
    """The file's size."""
    max_pixels: PositiveInt = 8192 * 4352
    """Pixels in one frame. The default admits 8K."""
    max_picture_pixels: PositiveInt = 120_000_000
    """Pixels in a still picture. A JPEG may have twice as many, and a WebP or AVIF half as many."""
    max_tracks: PositiveInt = 16
    """Tracks and pictures that are examined in one file. A file with more does not fail, but is partial."""
    max_duration_s: PositiveFloat = 4 * 3600
    """A track's length, by its timestamps."""
    max_decode_s: PositiveFloat = 8 * 3600
    """Time spent waiting for the decoder, over one video."""
    max_stall_s: PositiveFloat = 120
    """Time spent waiting for the decoder's next keyframe."""
    max_memory_bytes: PositiveInt = 3 * GIB
    """Resident memory of the decoder's process."""


class ShotSettings(Group):
    """A change is the Hellinger distance between two colour histograms, in 0..1."""

    max_frame_gap_s: NonNegativeFloat = 0.09
    """A frame is passed over if its neighbours are this close. Higher is faster, and cuts come later."""
    min_cut_change: Share = 0.17
    """The change across a cut. Lower finds more jump cuts, and takes jolts for cuts."""
    min_gradual_change: Share = 0.3
    """The change across a dissolve, wipe or slide. Lower takes more motion for these."""
    max_background: Share = 0.5
    """Change beside a transition, against that across it. Higher finds more amid motion, some falsely."""
    max_blend_background: Share = 0.66
    """The same for a dissolve, which is harder to mistake."""
    max_resemblance: Share = 0.42
    """Two pictures that resemble each other more show one scene. Higher takes relighting for a cut."""
    resemblance_per_change: Share = 0.35
    """How `max_resemblance` rises with the change between the two."""
    min_resemblance_drop: Share = 0.2
    """A fall in resemblance that marks a cut where colours alone do not. Lower takes jolts for cuts."""
    max_detour: Share = 0.35
    """How far a dissolve's pixels may stray from lying between its ends. Higher allows more motion."""
    max_pure_detour: Share = 0.05
    """A detour so small shows a dissolve even if detail is not lost. Higher takes slow motion for one."""
    max_blend_detail: Share = 0.62
    """Detail left midway through a dissolve. Higher takes motion blur for one."""
    max_wipe_doubt: Share = 0.7
    """Detour plus background, for a wipe with no straight edge. Higher takes a passer-by for one."""
    min_seam: Share = 0.28
    """Share of a slide's moving edge that must show. Lower takes a passing post for one."""
    min_replaced: Share = 0.7
    """Share of a wipe's or slide's change that motion cannot explain. Lower takes pans for these."""
    max_surviving_shapes: Share = 0.46
    """How well shapes may outlast a gradual transition. Higher takes a changing filter for one."""
    max_camera_travel: NonNegativeFloat = 0.35
    """Picture widths that the view may move in a transition, besides a slide's one. More is a pan."""
    length_cost: NonNegativeFloat = 0.25
    """Change that a transition must gain with each second. Higher leaves its faint ends in the shots."""
    max_transition_s: PositiveFloat = 2.2
    """The longest transition. Higher holds more frames in memory."""
    max_unexamined_s: PositiveFloat = 0.8
    """How much of a slow transition holds no keyframe. Lower misses less, and sees more double pictures."""
    max_flash_s: NonNegativeFloat = 0.35
    """The longest burst of light or dark that is passed over. Higher may pass over a very short shot."""
    min_flash_rise: PositiveInt = 12
    """Levels of mean luma that a flash adds at once. Lower keeps more frames from being keyframes."""
    max_fade_contrast: Share = 0.3
    """Contrast left in a fade's faintest frame. Higher takes a passing shadow for one."""
    max_blank_s: NonNegativeFloat = 1.0
    """A blank screen that lasts longer is a shot of its own, and not part of a fade."""


class KeyframeSettings(Group):
    long_side: int = Field(default=640, ge=32)
    """Pixels. Larger shows smaller objects and costs storage. Frames are never enlarged."""
    jpeg_qualities: tuple[Quality, Quality] = (45, 85)
    """With the reserve empty and full. Higher keeps more detail, and empties it sooner."""
    bytes_a_second: PositiveInt = 32_000
    """What keyframes may take in the long run. More tracks busy footage better, and costs storage."""
    reserve_bytes: PositiveInt = 12_000_000
    """What a busy stretch may take beyond that."""
    thrifty_gap_s: PositiveFloat = 1.0
    """The least time between keyframes while the reserve is empty. Lower may overrun `bytes_a_second`."""
    skip_deblocking: bool = True
    """Leave block edges unsmoothed in video of twice `long_side` or more. Saves a fifth of the decoding."""
    max_travel: PositiveFloat = 0.18
    """How many of its own sizes a thing moves between keyframes. Lower tracks better, with more keyframes."""
    min_gap_s: PositiveFloat = 0.25
    """Time between keyframes in the fastest motion. Lower tracks better and runs the detector more."""
    max_gap_s: PositiveFloat = 2.0
    """Time between keyframes where nothing moves."""


class VideoSettings(Group):
    limits: Limits = Limits()
    shots: ShotSettings = ShotSettings()
    keyframes: KeyframeSettings = KeyframeSettings()
