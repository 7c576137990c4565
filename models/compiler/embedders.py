"""Embedders: a picture in; a summary and a grid of cells out."""
# mypy: disable-error-code="misc"

import math
from typing import Any

import timm
import torch
from huggingface_hub import hf_hub_download
from torch import Tensor, nn
from transformers import Dinov2Model

from resight.models.compiler.blueprint import Blueprint, Normalise, Part, pictures
from resight.models.recipe import Recipe, pinned


class Dinov2(nn.Module):
    """Takes any picture up to `side` each way. Its cells' places are stretched to cover it."""

    def __init__(self, network: Any, side: int) -> None:
        super().__init__()
        self.normalise, self.network = Normalise(), network
        embeddings, grid = network.embeddings, side // network.config.patch_size
        places = embeddings.position_embeddings.detach()
        trained = places[:, 1:].transpose(1, 2).unflatten(2, (math.isqrt(places.shape[1] - 1), -1))
        self.register_buffer("first", embeddings.cls_token.detach() + places[:, :1])
        self.register_buffer("places", nn.functional.interpolate(trained, (grid, grid), mode="bicubic"))

    def forward(self, picture: Tensor) -> tuple[Tensor, Tensor]:
        cells = self.network.embeddings.patch_embeddings.projection(self.normalise(picture))
        batch, _, rows, columns = cells.shape
        cells = cells + nn.functional.interpolate(self.places, (rows, columns), mode="bilinear")
        tokens = torch.cat([self.first.expand(batch, -1, -1), cells.flatten(2).transpose(1, 2)], dim=1)
        tokens = self.network.layernorm(self.network.encoder(tokens).last_hidden_state)
        return tokens[:, 0], tokens[:, 1:].unflatten(1, (rows, columns))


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
    inputs = pictures(recipe.side, recipe.side)
    if name.startswith("timm/"):
        part = Part(Convolutional(timm_network(recipe.source)).eval(), inputs, "convolutions", (1, 2))
    else:
        network = Dinov2Model.from_pretrained(name, revision=revision)
        part = Part(Dinov2(network, recipe.side).eval(), inputs, "matrices", (1, 2))
    return Blueprint({"embedder": part})
