"""Defines the embedders and detectors in torch, in parts that each take and return batches.

An embedder takes a picture, and returns a summary and a grid of cells.

A detector is cut in two, so that TIFN can look at a keyframe's maps before the boxes are decided.
The encoder takes a picture and returns the maps of backbone stages 2, 3 and 4, then its own state.
The decoder takes a log-attention map, flattened at stride 32, and that state. It returns each
candidate's class probabilities and its box, as centre and size.
"""
# mypy: disable-error-code="misc"

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeAlias

import timm
import torch
from huggingface_hub import hf_hub_download
from torch import Tensor, nn
from transformers import (
    AutoConfig,
    AutoImageProcessor,
    AutoModelForObjectDetection,
    DetrForObjectDetection,
    Dinov2Model,
)

from resight.models.detector import MAP_CHANNELS, STRIDE
from resight.models.recipe import Int8Layers, NetworkDescription, Recipe, pinned
from resight.models.samples import varied_pictures

Inputs: TypeAlias = Callable[[int, int], list[tuple[torch.Tensor, ...]]]
"""This makes a number of typical inputs from a seed, each a batch of one."""

_MAPS_FOR_OTHER_DETECTORS = "timm/resnet50.a1_in1k"


@dataclass(frozen=True)
class NetworkPart:
    module: nn.Module
    inputs: Inputs
    int8: tuple[Int8Layers, ...] = ()
    """These of its layers may be quantised."""
    free_axes: tuple[int, ...] = ()
    """The length of these axes may vary, in every input."""


@dataclass(frozen=True)
class Blueprint:
    parts: dict[str, NetworkPart]
    description: NetworkDescription = field(default_factory=NetworkDescription)


class Normalise(nn.Module):
    """Turns a batch of OpenCV's pictures into the planes that a network was trained on."""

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
    """Averages the last stage, as the paper does."""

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
        part = NetworkPart(
            Convolutional(timm_network(recipe.source)).eval(), inputs, ("convolutions",), (1, 2)
        )
    else:
        network = Dinov2Model.from_pretrained(name, revision=revision)
        part = NetworkPart(Dinov2(network, recipe.side).eval(), inputs, ("matrices",), (1, 2))
    return Blueprint({"embedder": part})


class StageMaps(nn.Module):
    """Narrows the backbone's maps by fixed orthogonal projections, which keep cosines and cost far less."""

    def __init__(self, channels: Sequence[int]) -> None:
        super().__init__()
        generator = torch.Generator().manual_seed(0)
        self.projections = nn.ModuleList(nn.Conv2d(count, MAP_CHANNELS, 1, bias=False) for count in channels)
        for projection in self.projections:
            nn.init.orthogonal_(projection.weight, generator=generator)

    def forward(self, maps: Sequence[Tensor]) -> list[Tensor]:
        return [
            project(map_).permute(0, 2, 3, 1) for project, map_ in zip(self.projections, maps, strict=True)
        ]


class DetrEncoder(nn.Module):
    def __init__(self, detector: Any) -> None:
        super().__init__()
        self.normalise = Normalise()
        self.detr = detector.model
        self.stage_maps = StageMaps(self.detr.backbone.intermediate_channel_sizes[-3:])

    def forward(self, picture: Tensor) -> tuple[Tensor, ...]:
        maps = self.detr.backbone.model(self.normalise(picture))
        maps = list(getattr(maps, "feature_maps", maps))[-3:]
        cells = self.detr.input_projection(maps[-1])
        positions = self.detr.position_embedding(
            cells.shape, cells.device, cells.dtype, torch.ones_like(cells[:, 0])
        )
        memory, positions = (grid.flatten(2).transpose(1, 2) for grid in (cells, positions))
        for layer in self.detr.encoder.layers:
            memory = layer(memory, None, spatial_position_embeddings=positions)
        return (*self.stage_maps(maps), memory, positions)


class DetrDecoder(nn.Module):
    """The attention map is added to the logits of the queries' cross-attention."""

    def __init__(self, detector: Any) -> None:
        super().__init__()
        self.detector = detector

    def forward(self, attention: Tensor, memory: Tensor, positions: Tensor) -> tuple[Tensor, Tensor]:
        detr = self.detector.model
        queries = detr.query_position_embeddings.weight.expand(memory.shape[0], -1, -1)
        state = torch.zeros_like(queries)
        for layer in detr.decoder.layers:
            state = layer(state, None, positions, queries, memory, attention[:, None, None])
        state = detr.decoder.layernorm(state)
        probabilities = self.detector.class_labels_classifier(state).softmax(-1)[..., :-1]
        return probabilities, self.detector.bbox_predictor(state).sigmoid()


class WholeEncoder(nn.Module):
    """Runs any other detector whole. Its insides are unknown, so a ResNet beside it gives the maps."""

    def __init__(self, detector: Any, normalise: Normalise) -> None:
        super().__init__()
        self.detector, self.normalise = detector, normalise
        self.backbone = nn.Sequential(
            Normalise(), timm_network(_MAPS_FOR_OTHER_DETECTORS, features_only=True, out_indices=(2, 3, 4))
        )
        self.stage_maps = StageMaps(self.backbone[1].feature_info.channels())

    def forward(self, picture: Tensor) -> tuple[Tensor, ...]:
        found = self.detector(pixel_values=self.normalise(picture))
        has_no_object_class = found.logits.shape[-1] > self.detector.config.num_labels
        probabilities = found.logits.softmax(-1)[..., :-1] if has_no_object_class else found.logits.sigmoid()
        return (*self.stage_maps(self.backbone(picture)), probabilities, found.pred_boxes)


class RescoringDecoder(nn.Module):
    """The attention at each box's centre, above the map's least, raises the odds of its classes."""

    def __init__(self, width: int, height: int) -> None:
        super().__init__()
        self.shape = (-1, 1, height // STRIDE, width // STRIDE)

    def forward(self, attention: Tensor, probabilities: Tensor, boxes: Tensor) -> tuple[Tensor, Tensor]:
        gain = (attention - attention.amin(1, keepdim=True)).view(self.shape)
        gain = nn.functional.grid_sample(gain, 2 * boxes[:, :, None, :2] - 1, align_corners=False)[:, 0].exp()
        return probabilities * gain / (1 + probabilities * (gain - 1)), boxes + 0


def detector_blueprint(recipe: Recipe) -> Blueprint:
    name, revision = pinned(recipe.source)
    config = AutoConfig.from_pretrained(name, revision=revision)
    detector = AutoModelForObjectDetection.from_pretrained(name, revision=revision, config=config).eval()

    if isinstance(detector, DetrForObjectDetection):
        fixed_size = None
        encoder = NetworkPart(
            DetrEncoder(detector).eval(), pictures(448, 256), ("convolutions", "matrices"), free_axes=(1, 2)
        )
        decoder = NetworkPart(
            DetrDecoder(detector), partial(_decoder_inputs, encoder), ("matrices",), free_axes=(1,)
        )
    else:
        processor = AutoImageProcessor.from_pretrained(name, revision=revision)
        width, height = ((processor.size.get(side) or 512) // STRIDE * STRIDE for side in ("width", "height"))
        trained_on = (
            (processor.image_mean, processor.image_std) if processor.do_normalize else ([0] * 3, [1] * 3)
        )
        fixed_size = width, height
        encoder = NetworkPart(WholeEncoder(detector, Normalise(*trained_on)).eval(), pictures(width, height))
        decoder = NetworkPart(RescoringDecoder(width, height), partial(_decoder_inputs, encoder))
    description = NetworkDescription(labels=config.id2label, fixed_size=fixed_size)
    return Blueprint({"encoder": encoder, "decoder": decoder}, description)


def _decoder_inputs(encoder: NetworkPart, count: int, seed: int) -> list[tuple[Tensor, ...]]:
    """Return the encoder's state for each picture, after an attention map of noise."""
    generator, inputs = torch.Generator().manual_seed(seed), []
    for _, _, stage_4, *state in (encoder.module(*picture) for picture in encoder.inputs(count, seed)):
        attention = -torch.rand(stage_4[..., 0].flatten(1).shape, generator=generator)
        inputs.append((attention, *(part.contiguous() for part in state)))
    return inputs
