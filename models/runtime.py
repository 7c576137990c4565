"""Loads compiled networks and runs them with OpenVINO, without torch."""

import threading
from collections.abc import Callable, Mapping
from contextlib import nullcontext, suppress
from functools import cache
from pathlib import Path
from typing import TypeVar

import openvino

from resight.errors import ModelError
from resight.models import trial
from resight.models.arrays import Array, Runner
from resight.models.first_use import compile_once
from resight.models.recipe import MANIFEST, BuildManifest, NetworkDescription, Recipe
from resight.settings.vision import InferenceSettings, Precision

_HELD_KERNELS = "256"
"""This serves a few shapes of picture. OpenVINO's 5,000 would keep 10 MB for every shape that it saw."""
_FIRST_CALL = threading.Lock()
"""OpenVINO's bindings initialise on first use, and deadlock on the GIL if two threads do that at once."""

_Network = TypeVar("_Network")


def load(recipe: Recipe, inference: InferenceSettings) -> tuple[Mapping[str, Runner], NetworkDescription]:
    """Load a network's parts by name. The first use on a machine downloads and compiles it."""
    if inference.device == "cuda":
        from resight.models import batched

        return batched.load(recipe, inference.batch, batched.gpu())
    folder = _folder(recipe)
    if not (folder / MANIFEST).exists():
        compile_once(recipe, folder)
    with trial.reading_cache(f"The compiled form of {recipe.source}", folder):
        manifest = BuildManifest.model_validate_json((folder / MANIFEST).read_bytes())
        parts = {
            name: Network(folder / f"{name}.xml", build.precision, inference.cores)
            for name, build in manifest.parts.items()
        }
        for name, network in parts.items():
            trial.check(folder / f"{name}.xml", network)
    return parts, manifest


def start_compiling(recipe: Recipe, inference: InferenceSettings) -> None:
    """Compile a network in the background if it needs that. `load` waits for it, and reports any failure."""

    def compile_quietly() -> None:
        with suppress(ModelError, OSError):
            compile_once(recipe, folder)

    if inference.device == "cpu" and not ((folder := _folder(recipe)) / MANIFEST).exists():
        threading.Thread(target=compile_quietly, name="compile", daemon=True).start()


def _folder(recipe: Recipe) -> Path:
    processor = [
        core().get_property("CPU", name) for name in ("FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES")
    ]
    return recipe.folder(f"{openvino.get_version()} {processor}")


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

    def __init__(self, file: Path, precision: Precision, cores: int) -> None:
        options: dict[str, object] = {
            "NUM_STREAMS": cores,
            "INFERENCE_NUM_THREADS": cores,
            "ENABLE_HYPER_THREADING": True,
            # Pinned threads would wait for a core that a decoder holds while another stands idle.
            "ENABLE_CPU_PINNING": False,
            "CPU_RUNTIME_CACHE_CAPACITY": _HELD_KERNELS,
            "CACHE_DIR": str(file.parent),
        }
        if precision == "float32":
            options["INFERENCE_PRECISION_HINT"] = "f32"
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
