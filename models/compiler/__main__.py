"""Builds the recipe on standard input into its folder."""

import pickle
import sys

import torch

from resight.models.compiler import BLUEPRINTS
from resight.models.compiler.precision import build
from resight.models.recipe import Manifest
from resight.models.runtime import MANIFEST


def main() -> None:
    torch.set_grad_enabled(False)
    recipe, folder = pickle.load(sys.stdin.buffer)
    blueprint = BLUEPRINTS[recipe.kind](recipe)
    parts = {
        name: build(part, folder / f"{name}.xml", recipe.precision) for name, part in blueprint.parts.items()
    }
    manifest = Manifest(parts=parts, **dict(blueprint.description))
    draft = folder / f"{MANIFEST}.draft"
    draft.write_text(manifest.model_dump_json())
    draft.replace(folder / MANIFEST)


if __name__ == "__main__":
    try:
        main()
    except Exception as error:
        sys.exit(" ".join(f"{type(error).__name__}: {error}".split()))
