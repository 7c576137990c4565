"""Loads compiled networks and runs them with OpenVINO, without torch."""

import logging
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from functools import cache
from pathlib import Path
from typing import TypeVar

import openvino
from filelock import FileLock

from resight.children import IMPORT_PATH
from resight.errors import ModelError
from resight.models import trial
from resight.models.arrays import Array, Runner
from resight.models.recipe import BuildManifest, NetworkDescription, Recipe, pinned
from resight.settings.vision import InferenceSettings, Precision

logger = logging.getLogger(__name__)

MANIFEST = "manifest.json"

_HELD_KERNELS = "256"
"""This serves a few shapes of picture. OpenVINO's 5,000 would keep 10 MB for every shape that it saw."""
_DYNAMIC_GROUP = 128
"""So many channels share a scale. Fewer are more exact, and slower."""
_FIRST_CALL = threading.Lock()
"""OpenVINO's bindings initialise on first use, and deadlock on the GIL if two threads do that at once."""

_Network = TypeVar("_Network")


def load(recipe: Recipe, inference: InferenceSettings) -> tuple[Mapping[str, Runner], NetworkDescription]:
    """Load a network's parts by name. The first use on a machine downloads and compiles for a minute."""
    if inference.device == "cuda":
        from resight.models import batched

        return batched.load(recipe, inference.batch, batched.gpu())
    processor = [
        core().get_property("CPU", name) for name in ("FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES")
    ]
    folder = recipe.folder(f"{openvino.get_version()} {processor}")
    if not (folder / MANIFEST).exists():
        _compile(recipe, folder)
    with trial.reading_cache(f"The compiled form of {recipe.source}", folder):
        manifest = BuildManifest.model_validate_json((folder / MANIFEST).read_bytes())
        parts = {
            name: Network(folder / f"{name}.xml", build.precision, inference.cores, build.is_dynamic)
            for name, build in manifest.parts.items()
        }
        for name, network in parts.items():
            trial.check(folder / f"{name}.xml", network)
    return parts, manifest


def load_once(load: Callable[[], _Network]) -> Callable[[], _Network]:
    """Load a network on first use, while other threads wait. After a failure, the next one tries again."""
    lock, cached = threading.Lock(), cache(load)

    def loaded() -> _Network:
        with lock:
            return cached()

    return loaded


@cache
def core() -> openvino.Core:
    return openvino.Core()


class Network:
    """Runs one part of a network, for any thread. Each call keeps one core busy and releases the GIL."""

    def __init__(self, file: Path, precision: Precision, cores: int, is_dynamic: bool = False) -> None:
        options: dict[str, object] = {
            "NUM_STREAMS": cores,
            "INFERENCE_NUM_THREADS": cores,
            "ENABLE_HYPER_THREADING": True,
            # Pinned threads would wait for a core that a decoder holds while another stands idle.
            "ENABLE_CPU_PINNING": False,
            "CPU_RUNTIME_CACHE_CAPACITY": _HELD_KERNELS,
            "CACHE_DIR": str(file.parent),
        }
        if precision == "float32" or is_dynamic:
            options["INFERENCE_PRECISION_HINT"] = "f32"
        if is_dynamic:
            options["DYNAMIC_QUANTIZATION_GROUP_SIZE"] = _DYNAMIC_GROUP
        self._model = core().compile_model(file, "CPU", options)
        self._threads = threading.local()
        self._has_run = False

    def __call__(self, *inputs: Array) -> tuple[Array, ...]:
        with _FIRST_CALL if not self._has_run else nullcontext():
            if not self._has_run:
                outputs = self._infer(inputs)
                self._has_run = True
                return outputs
        return self._infer(inputs)

    def _infer(self, inputs: tuple[Array, ...]) -> tuple[Array, ...]:
        if not hasattr(self._threads, "request"):
            self._threads.request = self._model.create_infer_request()
        return tuple(self._threads.request.infer(list(inputs), share_inputs=True).to_tuple())


def _compile(recipe: Recipe, folder: Path) -> None:
    """Compile in child processes, so that torch's memory is given back. A lock admits one at a time."""
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.parent / "compiler.lock"):
        if (folder / MANIFEST).exists():
            return
        logger.info("Downloading %s and compiling it for this processor. This happens once.", recipe.source)
        for step in "convert", "quantise":
            _run_compiler(step, recipe, folder)
    for name, build in BuildManifest.model_validate_json((folder / MANIFEST).read_bytes()).parts.items():
        logger.info("Its %s runs in %s, within %.3f of torch.", name, build.precision, build.error)


def _run_compiler(step: str, recipe: Recipe, folder: Path) -> None:
    child = subprocess.run(
        [sys.executable, "-P", "-m", "resight.models.compiler", step],
        input=pickle.dumps((recipe, folder)),
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        env=os.environ | IMPORT_PATH,
        check=False,
    )
    if child.returncode:
        lines = child.stderr.decode(errors="replace").strip().splitlines()
        cause = lines[-1] if lines and child.returncode > 0 else f"stopped by signal {-child.returncode}"
        raise ModelError(f"Could not prepare the {recipe.kind} {recipe.source}: {cause}{_advice(recipe)}")


def _advice(recipe: Recipe) -> str:
    from huggingface_hub.constants import HF_HUB_CACHE

    download = Path(HF_HUB_CACHE, f"models--{pinned(recipe.source)[0].replace('/', '--')}")
    return f". If its download is damaged, remove {download} to fetch it again." if download.exists() else ""
