"""Builds the recipe on standard input into its folder, in two runs: `convert`, and then `quantise`.

Torch and quantising take about a gigabyte each, so they never share a process.
"""

import pickle
import shutil
import sys
from pathlib import Path

from resight.models.compiler.precision import build
from resight.models.recipe import BuildManifest, Recipe
from resight.models.runtime import MANIFEST

NOTES = "drafts.pickle"


def convert(recipe: Recipe, drafts: Path) -> None:
    from resight.models.compiler.conversion import draft_network

    drafts.mkdir(exist_ok=True)
    (drafts / NOTES).write_bytes(pickle.dumps(draft_network(recipe, drafts)))


def quantise(recipe: Recipe, drafts: Path) -> None:
    sys.modules["torch"] = None  # type: ignore[assignment]  # or NNCF imports it, to no purpose
    parts, description = pickle.loads((drafts / NOTES).read_bytes())
    builds = {
        name: build(part, drafts.parent / f"{name}.xml", recipe.precision) for name, part in parts.items()
    }
    (drafts / MANIFEST).write_text(BuildManifest(parts=builds, **dict(description)).model_dump_json())
    (drafts / MANIFEST).replace(drafts.parent / MANIFEST)
    shutil.rmtree(drafts)


if __name__ == "__main__":
    try:
        wanted, folder = pickle.load(sys.stdin.buffer)
        {"convert": convert, "quantise": quantise}[sys.argv[1]](wanted, folder / "drafts")
    except Exception as error:
        sys.exit(" ".join(f"{type(error).__name__}: {error}".split()))
