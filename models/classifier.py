"""Runs a platform's own image classifier."""

from pathlib import Path

import cv2
from scipy.special import expit, softmax

from resight.errors import RequestError
from resight.models.arrays import Array, Picture, on_host
from resight.models.recipe import Recipe, pinned
from resight.models.runtime import load
from resight.settings.vision import InferenceSettings

FILES = ("config.json", "preprocessor_config.json", "model*.safetensors", "model.safetensors.index.json")
"""A classifier is made of these files. None of them can hold code."""
MAX_BYTES = 2 << 30


class ImageClassifier:
    def __init__(self, folder: Path, inference: InferenceSettings) -> None:
        parts, description = load(Recipe("classifier", str(folder), inference.precision), inference)
        self._network, self._description = parts["classifier"], description
        self.labels = description.labels

    def __call__(self, picture: Picture) -> Array:
        """Return each label's probability. The picture is stretched, since a crop could hide a part."""
        size = self._description.fixed_size
        [logits] = self._network(cv2.resize(picture, size, interpolation=cv2.INTER_AREA)[None])
        probabilities: Array = (expit if self._description.has_independent_labels else softmax)(
            on_host(logits[0])
        )
        return probabilities


def files_of(source: str) -> list[Path]:
    """List a classifier's files in a folder, or download them from the hub. Raises RequestError."""
    from huggingface_hub import snapshot_download

    name, revision = pinned(source)
    try:
        folder = Path(
            name
            if Path(name).is_dir()
            else snapshot_download(name, revision=revision, allow_patterns=list(FILES))
        )
    except (OSError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise RequestError(
            f"{source} is no folder, and could not be fetched from the hub: {cause}"
        ) from error
    files = sorted({file for pattern in FILES for file in folder.glob(pattern)})
    if folder / "config.json" not in files or not any(file.suffix == ".safetensors" for file in files):
        raise RequestError(
            f"{source} is no classifier: it needs a config.json, and weights in model.safetensors"
        )
    if sum(file.stat().st_size for file in files) > MAX_BYTES:
        raise RequestError(f"{source} is too large: the limit is {MAX_BYTES:,} bytes")
    return files
