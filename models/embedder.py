"""Runs the network that describes a crop for re-identification."""

from dataclasses import dataclass

from resight.models.arrays import Array, Picture, on_host
from resight.models.detector import resized
from resight.models.recipe import Recipe
from resight.models.runtime import load
from resight.settings.reid import ReidSettings
from resight.settings.vision import InferenceSettings


@dataclass(frozen=True)
class EmbedderOutput:
    summary: Array
    cells: Array
    """Its axes are rows, columns and channels."""


def embedder_recipe(settings: ReidSettings, inference: InferenceSettings) -> Recipe:
    return Recipe("embedder", settings.model, inference.precision, settings.side)


class Embedder:
    def __init__(self, settings: ReidSettings, inference: InferenceSettings) -> None:
        parts, _ = load(embedder_recipe(settings, inference), inference)
        self._network, self._side = parts["embedder"], settings.side

    def __call__(self, crop: Picture, aspect: float = 1) -> EmbedderOutput:
        """The crop is stretched to the aspect, width over height. Time grows in proportion to it."""
        summary, cells = self._network(resized(crop, (round(self._side * aspect), self._side))[None])
        return EmbedderOutput(on_host(summary[0]), on_host(cells[0]))
