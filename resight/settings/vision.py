"""Settings of the networks, and of detection and tracking."""

from typing import Literal, TypeAlias

from pydantic import Field

from resight.settings.base import Group
from resight.settings.cores import available_cores

Precision: TypeAlias = Literal["int8", "half", "float32"]


class InferenceSettings(Group):
    cores: int = Field(default_factory=available_cores, ge=1)
    """How many networks run at once, each on one core."""
    precision: Precision = "int8"
    """The lowest precision to use, where the processor has it and gives torch's results with it."""
    device: Literal["cpu", "cuda"] = "cpu"
    """`cpu` runs networks compiled by OpenVINO. `cuda` runs them in torch on a GPU, in half precision."""
    batch: int = Field(default=16, ge=1)
    """The most pictures that a GPU takes at once. More keeps it busier, and takes more of its memory."""

    @property
    def workers(self) -> int:
        """Threads that call networks. On a GPU they mostly wait, and each adds a picture to a batch."""
        return self.cores if self.device == "cpu" else max(self.cores, self.batch)


class TifnSettings(Group):
    local_semantic: bool = False
    """Look for what resembles the last keyframes' objects (equation 1)."""
    local_location: bool = False
    """Look where the last keyframes' objects were (equation 2)."""
    global_semantic: bool = False
    """Look for what resembles the objects that the video shows often (equation 3)."""
    floor: float = Field(default=0.3, gt=0, le=1)
    """The attention left for the rest of the picture. Lower holds known objects and misses new ones."""
    recent_keyframes: int = Field(default=2, ge=1)
    """The paper's tau."""
    window_threshold: float = Field(default=0.25, gt=0)
    """The paper's lambda. Lower widens the flat top of each window."""
    correlation_range: tuple[float, float] = (0.15, 0.35)
    """The correlations that map to no attention and to full attention."""
    crop_score: float = 0.8
    """The score from which a detection is remembered. Lower lets a mistake feed itself."""
    crops_a_keyframe: int = 12
    """Bounds the cost in a crowd."""
    pool_size: int = 24
    """The paper's alpha 2."""
    global_size: int = 8
    """The paper's alpha 1."""
    global_frequency: int = 2
    """The paper's gamma: how often an object must be seen to be looked for everywhere."""
    pool_similarity: float = 0.6
    """The likeness from which two crops count as one object."""

    @property
    def enabled(self) -> bool:
        return self.local_semantic or self.local_location or self.global_semantic


class DetectionSettings(Group):
    model: str = "facebook/detr-resnet-50"
    """A detector that transformers loads: a hub id, perhaps with `@revision`, or a folder."""
    anchor_stride: int = Field(default=4, ge=1)
    """The detector sees at least one in this many keyframes. Higher misses more brief appearances."""
    anchor_gap_s: float = Field(default=4.0, gt=0)
    """It also sees one about this often, however few there are."""
    max_disagreement: float = Field(default=0.55, ge=0, le=1)
    """One minus the IoU of two keyframes' boxes, past which it looks between. Lower tracks more closely."""
    pixels: int = Field(default=320 * 576, ge=128 * 128)
    """The area that keyframes are scaled to. More finds smaller objects, at a cost in proportion."""
    close_pixels: int = Field(default=256 * 448, ge=128 * 128)
    """The area used while the largest object fills `close_size` of the picture."""
    close_size: float = 0.25
    far_pixels: int = Field(default=416 * 736, ge=128 * 128)
    """The area used while the largest object fills less than `far_size`."""
    far_size: float = 0.06
    specks: float = 15
    """It is also used from this many detections under `speck_size`, each counting by its score."""
    speck_size: float = 0.005
    sure_score: float = 0.95
    """The score from which a detection sets the resolution, and stands even inside another."""
    part_share: float = 0.8
    """How much of an unsure box must lie inside a better one to be dropped as its part."""
    weak_score: float = 0.3
    """The score from which a detection may continue a track."""
    duplicate_iou: float = 0.7
    """The overlap from which two boxes are one. Lower loses people who walk together."""
    tifn: TifnSettings = TifnSettings()


class CpsnSettings(Group):
    enabled: bool = True
    stages: tuple[Literal[2, 3, 4], ...] = Field(default=(2,), min_length=1)
    """The backbone stages compared. Early ones tell individuals apart, late ones kinds."""
    cross_layer: bool = False
    """Compare each stage with every other too. That takes projections trained to agree."""
    grid: tuple[int, int] = (6, 3)
    """The rows and columns of cells in a box."""
    top_responses: int = Field(default=18, ge=1)
    """Fewer forgives more occlusion, and confuses more strangers."""
    gallery: int = Field(default=3, ge=1)
    """How many of a track's last appearances a detection is compared with."""
    neutral: float = 0.6
    """The likeness that speaks neither for a match nor against it."""
    weight: float = 6
    """Log-odds for a unit of likeness. Higher trusts appearance over motion."""


class MotionSettings(Group):
    """Standard deviations, each for a box's place (in box sizes) and its size (as a logarithm)."""

    box_noise: tuple[float, float] = (0.13, 0.22)
    """Of the detector's boxes."""
    first_speed: tuple[float, float] = (1.2, 0.2)
    """Of a new object's speed, a second. Higher follows faster objects, and swaps more neighbours."""
    acceleration: tuple[float, float] = (0.7, 0.2)
    """Of the change in speed over a second."""


class StitchSettings(Group):
    gap_s: float = 3.0
    """The longest absence that is bridged."""
    neutral_colour: float = 0.65
    """As in tracking, for the means of whole tracks. Lower joins more pieces, and more strangers."""
    colour_weight: float = 15
    neutral_appearance: float = 0.7
    appearance_weight: float = 10
    reach: float = 0.5
    """The jump, in box sizes, that costs one unit of log-odds."""
    speed: float = 1.0
    """What each second of absence adds to `reach`."""
    growth: float = 0.4
    """The change in size, as a logarithm, that costs one unit."""


class FlowSettings(Group):
    least_gap_s: float = Field(default=0.4, ge=0.3)
    """Between boxes that are closer in time, a straight line does as well."""
    least_size: float = 0.01
    """The share of the picture under which a thing is lost in the strip."""
    core: float = Field(default=0.6, gt=0, le=1)
    """The middle of a box whose flow counts, as a share of its sides. More lets the background in."""
    least_bend: float = 0.03
    """Box sizes by which a path must stray to get more boxes. Lower makes longer tracklets."""


class TrackingSettings(Group):
    start_score: float = 0.85
    """The score from which a detection may start a track."""
    leader_score: float = 0.5
    """The same for the best detection of its class. A detector invents extra people far more than a first."""
    credible_share: float = 0.4
    """The share of a track's detections that must be fit to start one. Higher drops faint tracks."""
    lone_score: float = 0.95
    """The score that a track needs if only one keyframe shows it."""
    life_s: float = 2.0
    """How long an unseen track waits. Longer bridges more occlusions, and joins more strangers."""
    surprise_limit: float = 10
    """How unlikely a move may be, in log-odds, and still continue a track."""
    class_weight: float = 3
    """The log-odds against a match between different classes. Labels flip, so it is no ban."""
    weakness_weight: float = 4
    """The log-odds against a detection of no score, so that tracks prefer sure ones."""
    neutral_colour: float = 0.65
    """The likeness of colours that speaks neither for a match nor against it."""
    colour_weight: float = 17
    """Log-odds for a unit of that likeness."""
    stitch: StitchSettings = StitchSettings()
    flow: FlowSettings = FlowSettings()
    motion: MotionSettings = MotionSettings()
    cpsn: CpsnSettings = CpsnSettings()
