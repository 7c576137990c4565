"""Settings of the networks, and of detection and tracking."""

from typing import Literal, TypeAlias

from pydantic import Field, FiniteFloat, NonNegativeFloat

from resight.settings.base import Group
from resight.settings.cores import available_cores

Precision: TypeAlias = Literal["int8", "half", "float32"]


class InferenceSettings(Group):
    cores: int = Field(default_factory=available_cores, ge=1)
    """This many networks run at once, each on one core. Fewer leaves room for others, and is slower."""
    precision: Precision = "int8"
    """Networks run in this precision or a higher one. A higher one is more exact, and slower."""
    device: Literal["cpu", "cuda"] = "cpu"
    """`cpu` runs networks compiled by OpenVINO. `cuda` runs them in torch on a GPU, in half precision."""
    batch: int = Field(default=16, ge=1)
    """A GPU takes at most this many pictures at once. More keeps it busier, and takes more of its memory."""

    @property
    def workers(self) -> int:
        """This many threads call networks. On a GPU they mostly wait, and each adds a picture to a batch."""
        return self.cores if self.device == "cpu" else max(self.cores, self.batch)


class TifnSettings(Group):
    local_semantic: bool = False
    """The detector attends to what resembles the last keyframes' objects (equation 1), which takes time."""
    local_location: bool = False
    """The detector attends to where the last keyframes' objects were (equation 2), which takes time."""
    global_semantic: bool = False
    """The detector attends to what resembles the frequent objects (equation 3), which takes time."""

    @property
    def enabled(self) -> bool:
        return self.local_semantic or self.local_location or self.global_semantic


class DetectionSettings(Group):
    model: str = Field(default="facebook/detr-resnet-50", min_length=1)
    """This hub id, `id@revision` or folder names the detector. A new one is compiled on its first use."""
    anchor_stride: int = Field(default=4, ge=1)
    """The detector sees at least one in this many keyframes. Higher is faster, and misses brief visits."""
    brief_shot_s: NonNegativeFloat = 1.0
    """It sees a briefer shot only once. Higher is faster amid cuts, and follows less of the motion."""
    max_disagreement: float = Field(default=0.5, ge=0, le=1)
    """It looks between two keyframes whose boxes differ by more. Higher is faster, and tracks loosely."""
    pixels: int = Field(default=320 * 576, ge=128 * 128)
    """Keyframes are scaled to this area. More finds smaller objects, and takes time in proportion."""
    close_pixels: int = Field(default=256 * 448, ge=128 * 128)
    """Close-ups and the briefest shots get this area. Less is faster, and misses more beside the subject."""
    far_pixels: int = Field(default=416 * 736, ge=128 * 128)
    """Crowds and distant views are scaled to this area instead. More finds smaller objects, and is slower."""
    tifn: TifnSettings = TifnSettings()


class CpsnSettings(Group):
    enabled: bool = True
    """The tracker compares appearances with CPSN. Without it, it swaps more objects that pass each other."""
    stages: tuple[Literal[2, 3, 4], ...] = Field(default=(2,), min_length=1)
    """CPSN compares these stages of the backbone. Early ones tell individuals apart, and late ones kinds."""
    cross_layer: bool = False
    """CPSN also compares each stage with every other. This needs trained projections."""
    neutral: FiniteFloat = 0.6
    """This similarity speaks neither for a match nor against it. Lower links more. Training sets it."""
    weight: NonNegativeFloat = 6
    """A unit of similarity is worth these log-odds. Higher trusts it over motion. Training sets it."""


class StitchSettings(Group):
    neutral_appearance: FiniteFloat = 0.7
    """This CPSN similarity speaks neither for joining two tracks nor against it. Training sets it."""
    appearance_weight: NonNegativeFloat = 10
    """A unit of that similarity is worth these log-odds. Higher trusts it over colour. Training sets it."""


class TrackingSettings(Group):
    cpsn: CpsnSettings = CpsnSettings()
    stitch: StitchSettings = StitchSettings()
