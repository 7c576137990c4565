"""A torch network, ready to be compiled in parts."""
# mypy: disable-error-code="misc"

from collections.abc import Sequence
from dataclasses import dataclass, field

import torch
from torch import nn

from resight.models.samples import varied_pictures

CALIBRATION_PICTURES = 21
CHECK_PICTURES = 3


@dataclass(frozen=True)
class Part:
    module: nn.Module
    checks: Sequence[tuple[torch.Tensor, ...]]
    """Inputs on which the compiled part must agree with the module."""
    calibration: Sequence[tuple[torch.Tensor, ...]] = ()
    """Inputs whose ranges set the int8 scales. Without any, the part stays in floating point."""
    int8_matrices: bool = False
    """Whether matrix products are quantised. Otherwise only convolutions are."""
    free_axes: tuple[int, ...] = ()
    """The axes whose length may vary, in every input."""


@dataclass(frozen=True)
class Blueprint:
    parts: dict[str, Part]
    labels: dict[int, str] = field(default_factory=dict)
    fixed_size: tuple[int, int] | None = None


class Normalise(nn.Module):
    """From a batch of OpenCV's pictures to the planes that a network was trained on."""

    def __init__(
        self,
        mean: Sequence[float] = (0.485, 0.456, 0.406),
        deviation: Sequence[float] = (0.229, 0.224, 0.225),
    ) -> None:
        super().__init__()
        self.register_buffer("mean", 255 * torch.tensor(mean).view(1, 3, 1, 1))
        self.register_buffer("gain", 1 / 255 / torch.tensor(deviation).view(1, 3, 1, 1))

    def forward(self, pictures: torch.Tensor) -> torch.Tensor:
        return (pictures.permute(0, 3, 1, 2).float().flip(1) - self.mean) * self.gain


def picture_part(
    module: nn.Module,
    width: int,
    height: int,
    *,
    int8: bool,
    any_size: bool = False,
    int8_matrices: bool = False,
) -> Part:
    """A part that takes one picture. It is checked on other pictures than it is calibrated on."""

    def inputs(count: int, seed: int) -> list[tuple[torch.Tensor, ...]]:
        return [(torch.from_numpy(picture[None]),) for picture in varied_pictures(count, width, height, seed)]

    return Part(
        module.eval(),
        checks=inputs(CHECK_PICTURES, seed=1),
        calibration=inputs(CALIBRATION_PICTURES, seed=0) if int8 else (),
        int8_matrices=int8_matrices,
        free_axes=(1, 2) if any_size else (),
    )
