"""The torch networks, and their conversion to checked OpenVINO ones."""

from resight.models.compiler.detectors import detector_blueprint
from resight.models.compiler.embedders import embedder_blueprint

BLUEPRINTS = {"detector": detector_blueprint, "embedder": embedder_blueprint}
"""By a recipe's kind, what loads it."""
