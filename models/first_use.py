"""Compiles a network on its first use, in a child process, so that torch's memory is given back."""

import logging
import os
import pickle
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryFile

from filelock import FileLock

from resight.children import IMPORT_PATH
from resight.errors import ModelError
from resight.models.recipe import MANIFEST, BuildManifest, Recipe, pinned

logger = logging.getLogger(__name__)


def compile_once(recipe: Recipe, folder: Path) -> None:
    """Block until the folder holds the build, and log each step. A lock admits one compiler to a folder."""
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if (folder / MANIFEST).exists():
            return
        logger.info("Preparing the %s %s for this processor. This happens once.", recipe.kind, recipe.source)
        _run_compiler(recipe, folder)
    for name, build in BuildManifest.model_validate_json((folder / MANIFEST).read_bytes()).parts.items():
        logger.info("Its %s runs in %s, within %.3f of torch.", name, build.precision, build.error)


def _run_compiler(recipe: Recipe, folder: Path) -> None:
    with TemporaryFile() as job, TemporaryFile() as errors:
        pickle.dump((recipe, folder), job)
        job.seek(0)
        with subprocess.Popen(
            [sys.executable, "-P", "-m", "resight.models.compiler"],
            stdin=job,
            stdout=subprocess.PIPE,
            stderr=errors,
            env=os.environ | IMPORT_PATH,
            text=True,
        ) as child:
            try:
                for step in child.stdout or ():
                    logger.info("%s", step.strip())
            except BaseException:
                child.kill()  # it must not write on once the lock is released
                raise
        errors.seek(0)
        lines = errors.read().decode(errors="replace").strip().splitlines()
    if child.returncode:
        cause = lines[-1] if lines and child.returncode > 0 else f"stopped by signal {-child.returncode}"
        raise ModelError(f"Could not prepare the {recipe.kind} {recipe.source}: {cause}{_advice(recipe)}")


def _advice(recipe: Recipe) -> str:
    from huggingface_hub.constants import HF_HUB_CACHE

    download = Path(HF_HUB_CACHE, f"models--{pinned(recipe.source)[0].replace('/', '--')}")
    return f". If its download is damaged, remove {download} to fetch it again." if download.exists() else ""
