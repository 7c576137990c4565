"""Builds the recipe on standard input into its folder, and names each step on standard output."""

import gc
import os
import pickle
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from resight.models.compiler.precision import build
from resight.models.recipe import MANIFEST, BuildManifest, Recipe


def compile_in_steps(recipe: Recipe, folder: Path) -> Iterator[str]:
    """Yield what is about to be done."""
    yield "Step 1 of 3: downloading and reading its weights."
    from resight.models.compiler.conversion import blueprint_of, draft

    blueprint = blueprint_of(recipe)

    yield "Step 2 of 3: converting it for OpenVINO."
    (scratch := folder / "drafts").mkdir(exist_ok=True)
    drafts = {name: draft(part, scratch / f"{name}.xml") for name, part in blueprint.parts.items()}
    description = blueprint.description
    del blueprint
    gc.collect()

    yield "Step 3 of 3: finding the fastest precision that gives the right results."
    builds = {name: build(part, folder / f"{name}.xml", recipe.precision) for name, part in drafts.items()}
    (scratch / MANIFEST).write_text(BuildManifest(parts=builds, **dict(description)).model_dump_json())
    (scratch / MANIFEST).replace(folder / MANIFEST)
    shutil.rmtree(scratch)


if __name__ == "__main__":
    steps, sys.stdout = sys.stdout, sys.stderr  # what a library prints is no step
    gc.disable()  # importing and tracing make millions of lasting objects, which each pass would search
    try:
        for step in compile_in_steps(*pickle.load(sys.stdin.buffer)):
            print(step, file=steps, flush=True)
    except Exception as error:
        sys.exit(" ".join(f"{type(error).__name__}: {error}".split()))
    os._exit(0)  # taking torch apart would take another second
