"""Defines the networks that recognise what a picture shows: SigLIP's two encoders, and any classifier."""
# mypy: disable-error-code="misc"

from typing import Any

import torch
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer
from torch import Tensor, nn
from transformers import (
    AutoImageProcessor,
    AutoModelForImageClassification,
    SiglipTextModel,
    SiglipVisionModel,
)

from resight.models.compiler.blueprints import Blueprint, NetworkPart, Normalise, pictures
from resight.models.recipe import NetworkDescription, Recipe, pinned

_CHECK_TEXTS = ("a cat on a sofa", "two people who ride one motorcycle at night", "coffee")
_DEFAULT_SIDE = 224


class ImageEncoder(nn.Module):
    def __init__(self, network: Any) -> None:
        super().__init__()
        self.normalise, self.network = Normalise([0.5] * 3, [0.5] * 3), network

    def forward(self, picture: Tensor) -> tuple[Tensor]:
        return (self.network(pixel_values=self.normalise(picture)).pooler_output,)


class TextEncoder(nn.Module):
    def __init__(self, network: Any) -> None:
        super().__init__()
        self.network = network

    def forward(self, tokens: Tensor) -> tuple[Tensor]:
        return (self.network(input_ids=tokens).pooler_output,)


class Classifier(nn.Module):
    """Gives the logit of each label."""

    def __init__(self, network: Any, normalise: Normalise) -> None:
        super().__init__()
        self.normalise, self.network = normalise, network

    def forward(self, picture: Tensor) -> tuple[Tensor]:
        return (self.network(pixel_values=self.normalise(picture)).logits,)


def image_encoder_blueprint(recipe: Recipe) -> Blueprint:
    """Its activations have outliers: with fixed int8 scales, its vectors keep a cosine of only 0.98."""
    name, revision = pinned(recipe.source)
    network = SiglipVisionModel.from_pretrained(name, revision=revision)
    side = network.config.image_size
    part = NetworkPart(ImageEncoder(network).eval(), pictures(side, side), ("matrices by token",))
    return Blueprint({"encoder": part}, NetworkDescription(fixed_size=(side, side)))


def text_encoder_blueprint(recipe: Recipe) -> Blueprint:
    """It is not quantised, since it runs only when a person types a description."""
    name, revision = pinned(recipe.source)
    network = SiglipTextModel.from_pretrained(name, revision=revision)
    tokenizer = Tokenizer.from_file(hf_hub_download(name, "tokenizer.json", revision=revision))
    # SigLIP reads its summary at the last place, so every text must be padded as in its training.
    tokenizer.enable_padding(
        pad_id=tokenizer.token_to_id("</s>"), pad_token="</s>", length=network.config.max_position_embeddings
    )

    def texts(count: int, _seed: int) -> list[tuple[Tensor, ...]]:
        return [(torch.tensor([tokenizer.encode(text).ids]),) for text in _CHECK_TEXTS[:count]]

    part = NetworkPart(TextEncoder(network).eval(), texts)
    return Blueprint({"encoder": part}, NetworkDescription(tokenizer=tokenizer.to_str()))


def classifier_blueprint(recipe: Recipe) -> Blueprint:
    """It is not quantised, since no sample here shows what it was trained to find."""
    name, revision = pinned(recipe.source)
    network = AutoModelForImageClassification.from_pretrained(name, revision=revision, use_safetensors=True)
    processor = AutoImageProcessor.from_pretrained(name, revision=revision)
    if timm_config := getattr(processor, "data_config", None):
        _, height, width = timm_config["input_size"]
        normalise = Normalise(timm_config["mean"], timm_config["std"])
    else:
        size = processor.crop_size if getattr(processor, "do_center_crop", False) else processor.size
        side = size.get("shortest_edge") or _DEFAULT_SIDE
        width, height = size.get("width") or side, size.get("height") or side
        is_normalised = processor.do_normalize
        normalise = Normalise(
            *(processor.image_mean, processor.image_std) if is_normalised else ([0] * 3, [1] * 3)
        )
    config = network.config
    description = NetworkDescription(
        labels=config.id2label,
        fixed_size=(width, height),
        has_independent_labels=config.problem_type == "multi_label_classification" or config.num_labels == 1,
    )
    part = NetworkPart(Classifier(network, normalise).eval(), pictures(width, height))
    return Blueprint({"classifier": part}, description)
