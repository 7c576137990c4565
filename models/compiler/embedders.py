"""Embedders: a square picture in; a summary, a grid of cells and each cell's salience out."""
# mypy: disable-error-code="misc"

from typing import Any

import timm
from huggingface_hub import hf_hub_download
from torch import Tensor, nn
from transformers import Dinov2Model

from resight.models.compiler.blueprint import Blueprint, Normalise, picture_part
from resight.models.recipe import Recipe, pinned


class Dinov2(nn.Module):
    """Salience is the attention that the summary token pays each cell in the last layer."""

    def __init__(self, network: Any, side: int) -> None:
        super().__init__()
        self.normalise, self.network = Normalise(), network
        self.cells = side // network.config.patch_size

    def forward(self, picture: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        *earlier, last = self.network.encoder.layer
        tokens = self.network.embeddings(self.normalise(picture))
        for layer in earlier:
            tokens = layer(tokens)
        heads, normed = last.attention, last.norm1(tokens)
        query = heads.q_proj(normed[:, :1]).unflatten(-1, (-1, heads.head_dim))
        keys = heads.k_proj(normed[:, 1:]).unflatten(-1, (-1, heads.head_dim))
        salience = ((query * keys).sum(-1) * heads.scaling).softmax(1).mean(-1)
        tokens = self.network.layernorm(last(tokens))
        grid = (self.cells, self.cells)
        return tokens[:, 0], tokens[:, 1:].unflatten(1, grid), salience.unflatten(1, grid)


class Convolutional(nn.Module):
    """The paper's recipe: the last stage, averaged. Salience is each cell's share of the activation."""

    def __init__(self, network: Any) -> None:
        super().__init__()
        self.normalise, self.network = Normalise(), network

    def forward(self, picture: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        cells = self.network.forward_features(self.normalise(picture)).permute(0, 2, 3, 1)
        activation = cells.abs().sum(-1)
        return cells.mean((1, 2)), cells, activation / activation.sum()


def timm_network(source: str, **options: Any) -> Any:
    name, revision = pinned(source)
    weights = {"file": hf_hub_download(name, "model.safetensors", revision=revision)}
    return timm.create_model(
        name.removeprefix("timm/"), pretrained=True, pretrained_cfg_overlay=weights, **options
    )


def embedder_blueprint(recipe: Recipe) -> Blueprint:
    name, revision = pinned(recipe.source)
    module: nn.Module
    if name.startswith("timm/"):
        module = Convolutional(timm_network(recipe.source))
    else:
        module = Dinov2(Dinov2Model.from_pretrained(name, revision=revision), recipe.side)
    return Blueprint({"embedder": picture_part(module, recipe.side, recipe.side, int8=False)})
