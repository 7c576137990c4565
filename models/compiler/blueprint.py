"""A torch network in parts, each of which takes and returns batches."""
# mypy: disable-error-code="misc"

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import torch
from torch import nn

from resight.models.recipe import Description, Int8Layers
from resight.models.samples import varied_pictures

Inputs: TypeAlias = Callable[[int, int], list[tuple[torch.Tensor, ...]]]
"""Makes a count of typical inputs from a seed, each a batch of one."""


@dataclass(frozen=True)
class Part:
    module: nn.Module
    inputs: Inputs
    int8: Int8Layers | None = None
    """Which of its layers may be quantised."""
    free_axes: tuple[int, ...] = ()
    """The axes whose length may vary, in every input."""


@dataclass(frozen=True)
class Blueprint:
    parts: dict[str, Part]
    description: Description = field(default_factory=Description)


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


def pictures(width: int, height: int) -> Inputs:
    return lambda count, seed: [
        (torch.from_numpy(picture[None]),) for picture in varied_pictures(count, width, height, seed)
    ]
