"""Fetches the networks ahead of their first use, for an image or a machine that will have no network."""

from collections.abc import Iterator
from pathlib import Path

from resight.errors import ModelError
from resight.models.recipe import pinned
from resight.settings import Settings

FILES = ["*.json", "model*.safetensors"]
"""Repositories often hold the same weights again, in other formats."""


def download_models(settings: Settings) -> Iterator[tuple[str, Path]]:
    """Put each configured network in the hub's cache, and yield its name and folder. Nothing is compiled."""
    from huggingface_hub import snapshot_download  # once resight.models has turned its telemetry off

    for source in (settings.detection.model, settings.reid.model):
        name, revision = pinned(source)
        try:
            is_folder = Path(name).is_dir()
            folder = name if is_folder else snapshot_download(name, revision=revision, allow_patterns=FILES)
        except (OSError, ValueError) as error:
            raise ModelError(f"Could not download {source}: {' '.join(str(error).split())}") from error
        yield source, Path(folder)
