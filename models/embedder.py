"""The network that describes a crop for re-identification."""

from dataclasses import dataclass

from resight.models.arrays import Array, Picture
from resight.models.detector import resized
from resight.models.recipe import Recipe
from resight.models.runtime import load
from resight.settings.reid import ReidSettings
from resight.settings.vision import InferenceSettings


@dataclass(frozen=True)
class Tokens:
    summary: Array
    cells: Array
    """Rows × columns × channels."""


class Embedder:
    def __init__(self, settings: ReidSettings, inference: InferenceSettings) -> None:
        parts, _ = load(
            Recipe("embedder", settings.model, inference.precision, settings.side), inference.cores
        )
        self._network, self._side = parts["embedder"], settings.side

    def __call__(self, crop: Picture) -> Tokens:
        summary, cells = self._network(resized(crop, (self._side, self._side))[None])
        return Tokens(summary[0], cells[0])
