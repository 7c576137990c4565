"""The real networks, loaded once for all tests. Run as a module, this compiles them."""

from functools import cache

from resight.models.detector import Detector
from resight.models.embedder import Embedder
from resight.search.descriptions import picture_encoder
from resight.settings.reid import ReidSettings
from resight.settings.vision import DetectionSettings, InferenceSettings


@cache
def detector():
    return Detector(DetectionSettings(), InferenceSettings())


@cache
def embedder():
    return Embedder(ReidSettings(), InferenceSettings())


if __name__ == "__main__":
    detector()
    embedder()
    picture_encoder(InferenceSettings())
