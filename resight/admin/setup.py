"""Prepares an installation: its catalog, and the networks for a machine that will be offline."""

from collections.abc import Iterator
from pathlib import Path

from resight.errors import ModelError
from resight.settings import Settings
from resight.storage.catalog import Catalog
from resight.storage.catalog.schema import FORMAT_VERSION

MODEL_FILES = ["*.json", "model*.safetensors"]
"""Only these are fetched, since repositories often hold the same weights again in other formats."""


def require_library(settings: Settings) -> None:
    """Raise ResightError if the settings name a data folder that holds no library, as a mistyped one does."""
    Catalog.require(settings)


def migrate(settings: Settings) -> str:
    """Create the catalog or bring it up to date, and return the version of its format."""
    Catalog.open(settings).close()
    return FORMAT_VERSION


def start_compiling(settings: Settings) -> None:
    """Begin to compile the networks that every ingest needs, side by side, if there are cores for that."""
    from resight.models import runtime
    from resight.models.detector import detector_recipe
    from resight.models.embedder import embedder_recipe

    if (inference := settings.inference).cores > 1:
        runtime.start_compiling(detector_recipe(settings.detection, inference), inference)
        runtime.start_compiling(embedder_recipe(settings.reid, inference), inference)


def download_models(settings: Settings, words: bool = False) -> Iterator[tuple[str, Path]]:
    """Put each configured network in the hub's cache, and yield its name and folder. Nothing is compiled."""
    from resight.models import siglip
    from resight.models.recipe import pinned

    # isort: split
    from huggingface_hub import snapshot_download  # once resight.models has turned its telemetry off

    for source in (settings.detection.model, settings.reid.model, *[siglip.MODEL] * words):
        name, revision = pinned(source)
        try:
            is_folder = Path(name).is_dir()
            folder = (
                name if is_folder else snapshot_download(name, revision=revision, allow_patterns=MODEL_FILES)
            )
        except (OSError, ValueError) as error:
            raise ModelError(f"Could not download {source}: {' '.join(str(error).split())}") from error
        yield source, Path(folder)
