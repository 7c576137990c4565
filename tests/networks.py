"""The real networks, loaded once for all tests."""

from functools import cache

from resight.models.detector import Detector
from resight.models.embedder import Embedder
from resight.settings.reid import ReidSettings
from resight.settings.vision import DetectionSettings, InferenceSettings


@cache
def detector():
    return Detector(DetectionSettings(), InferenceSettings())


@cache
def embedder():
    return Embedder(ReidSettings(), InferenceSettings())
