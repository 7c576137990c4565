"""Embedders: a square picture in; a summary and a grid of cells out."""
# mypy: disable-error-code="misc"

from typing import Any

import timm
from huggingface_hub import hf_hub_download
from torch import Tensor, nn
from transformers import Dinov2Model

from resight.models.compiler.blueprint import Blueprint, Normalise, picture_part
from resight.models.recipe import Recipe, pinned


class Dinov2(nn.Module):
    def __init__(self, network: Any, side: int) -> None:
        super().__init__()
        self.normalise, self.network = Normalise(), network
        self.grid = (side // network.config.patch_size,) * 2

    def forward(self, picture: Tensor) -> tuple[Tensor, Tensor]:
        tokens = self.network(self.normalise(picture)).last_hidden_state
        return tokens[:, 0], tokens[:, 1:].unflatten(1, self.grid)


class Convolutional(nn.Module):
    """The paper's recipe: the last stage, averaged."""

    def __init__(self, network: Any) -> None:
        super().__init__()
        self.normalise, self.network = Normalise(), network

    def forward(self, picture: Tensor) -> tuple[Tensor, Tensor]:
        cells = self.network.forward_features(self.normalise(picture)).permute(0, 2, 3, 1)
        return cells.mean((1, 2)), cells


def timm_network(source: str, **options: Any) -> Any:
    name, revision = pinned(source)
    weights = {"file": hf_hub_download(name, "model.safetensors", revision=revision)}
    return timm.create_model(
        name.removeprefix("timm/"), pretrained=True, pretrained_cfg_overlay=weights, **options
    )


def embedder_blueprint(recipe: Recipe) -> Blueprint:
    name, revision = pinned(recipe.source)
    side, is_dinov2 = recipe.side, not name.startswith("timm/")
    module: nn.Module
    if is_dinov2:
        module = Dinov2(Dinov2Model.from_pretrained(name, revision=revision), side)
    else:
        module = Convolutional(timm_network(recipe.source))
    return Blueprint({"embedder": picture_part(module, side, side, int8=True, int8_matrices=is_dinov2)})
