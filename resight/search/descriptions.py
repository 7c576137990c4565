"""Turns words into a scorer, and pictures into the vectors that it scores."""

import hashlib
from collections.abc import Callable
from functools import cache, lru_cache, partial

import numpy as np
from filelock import FileLock

from resight.errors import RequestError
from resight.identifiers import as_text
from resight.models import siglip, trial
from resight.models.arrays import Array, Picture
from resight.models.parallel import map_ahead
from resight.models.recipe import cache_folder, pinned
from resight.settings.vision import InferenceSettings
from resight.vision.recognition import scoring
from resight.vision.recognition.background import BACKGROUND
from resight.vision.recognition.scoring import Scorer, phrase_vector, with_baseline

MAX_CHARACTERS = 1000

MODEL_ID = hashlib.sha256(
    repr((pinned(siglip.MODEL), BACKGROUND, scoring.PHRASINGS, scoring.NEIGHBOURS)).encode()
).hexdigest()[:16]
"""This stands for all that a keyframe's vector depends on."""


def checked_words(typed: str) -> str:
    """Return a description without stray space. Raises RequestError if it is empty or far too long."""
    words = " ".join(as_text(typed).split())
    if not words or len(words) > MAX_CHARACTERS or "\0" in words:
        raise RequestError(f"a description is text of 1 to {MAX_CHARACTERS:,} characters, without NUL")
    return words


@lru_cache(maxsize=64)
def scorer_for(typed: str, inference: InferenceSettings) -> Scorer:
    """Raises RequestError for words that the network cannot read."""
    words = checked_words(typed)
    return Scorer.of_phrase(phrase_vector(words, siglip.text_encoder(inference)), _background(inference))


def picture_encoder(inference: InferenceSettings) -> Callable[[Picture], Array]:
    background, encode = _background(inference), siglip.image_encoder(inference)
    return lambda picture: with_baseline(encode(picture), background)


@cache
def _background(inference: InferenceSettings) -> Array:
    """Encode the background once on a machine, which spares every later process the text encoder."""
    path = cache_folder() / "networks" / f"background-{MODEL_ID}.npy"
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            encode, workers = partial(phrase_vector, encode=siglip.text_encoder(inference)), inference.workers
            np.save(
                draft := path.with_suffix(".draft.npy"), list(map_ahead(encode, BACKGROUND, workers, workers))
            )
            draft.replace(path)
    with trial.reading_cache("The background of descriptions", path):
        background = np.asarray(np.load(path))
        if not np.allclose(np.linalg.norm(background, axis=1), 1, atol=1e-3):
            raise ValueError("it holds something other than unit vectors")
    return background
