"""Runs SigLIP, whose two encoders give a picture and a text that describes it similar vectors."""

import unicodedata
from collections.abc import Callable
from functools import cache, partial

import cv2
import numpy as np
from tokenizers import Tokenizer

from resight.errors import RequestError
from resight.models.arrays import Array, Picture, on_host, unit
from resight.models.recipe import Recipe
from resight.models.runtime import load, load_once
from resight.settings.vision import InferenceSettings

MODEL = "google/siglip-base-patch16-224"


class ImageEncoder:
    def __init__(self, inference: InferenceSettings) -> None:
        parts, description = load(Recipe("image-encoder", MODEL, inference.precision), inference)
        self._network, self._size = parts["encoder"], description.fixed_size

    def __call__(self, picture: Picture) -> Array:
        """Return a unit vector. The picture is stretched to a square, as in SigLIP's training."""
        [vectors] = self._network(cv2.resize(picture, self._size, interpolation=cv2.INTER_AREA)[None])
        return unit(on_host(vectors[0]))


class TextEncoder:
    def __init__(self, inference: InferenceSettings) -> None:
        parts, description = load(Recipe("text-encoder", MODEL, inference.precision), inference)
        self._network, self._tokenizer = parts["encoder"], Tokenizer.from_str(description.tokenizer)

    def __call__(self, text: str) -> Array:
        """Return a unit vector. Raises RequestError for a text that the network cannot read."""
        # The tokenizer drops only ASCII's punctuation, and phones type curly quotes.
        plain = "".join(each for each in text if not unicodedata.category(each).startswith("P"))
        encoding = self._tokenizer.encode(plain)
        if len(encoding.ids) > len(self._tokenizer.encode("").ids):  # which is padded
            raise RequestError("the description is too long: the network reads about 45 English words")
        # What the vocabulary lacks is spelt in tokens such as <unk> and <0xF0>.
        if not any(token.lstrip("▁").isalnum() for token in encoding.tokens):
            raise RequestError("the description has no word that the network can read: write it in English")
        [vectors] = self._network(np.array([encoding.ids]))
        return unit(on_host(vectors[0]))


def image_encoder(inference: InferenceSettings) -> ImageEncoder:
    """Return this process's one image encoder, which is loaded on first use."""
    return _loaders(inference)[0]()


def text_encoder(inference: InferenceSettings) -> TextEncoder:
    return _loaders(inference)[1]()


@cache
def _loaders(inference: InferenceSettings) -> tuple[Callable[[], ImageEncoder], Callable[[], TextEncoder]]:
    return load_once(partial(ImageEncoder, inference)), load_once(partial(TextEncoder, inference))
