"""Checks and times the networks on a GPU, beside eager PyTorch on the same one.

    python -m benchmarks.gpu VIDEO...
    python -m benchmarks.gpu --device cpu --pictures 4    # tries the benchmark itself, without a GPU

Eager PyTorch runs the same modules in float32, a picture at a time. Agreement is with float32 on the
CPU. With videos, `resight ingest` is timed on both devices too.
"""

import argparse
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import torch

from benchmarks.measuring import Row, ingest
from resight import ResightError, Settings
from resight.models import batched
from resight.models.arrays import Array, Picture, Runner, on_host
from resight.models.compiler.conversion import blueprint_of
from resight.models.compiler.precision import disagreement
from resight.models.detector import STAGES
from resight.models.recipe import Recipe
from resight.models.samples import varied_pictures

CHECKED_PICTURES = 4


def whole(parts: Mapping[str, Runner], picture: Picture) -> Array:
    """An embedder's cells, or a detector's class probabilities."""
    if "embedder" in parts:
        return on_host(parts["embedder"](picture[None])[1])
    memory, positions = parts["encoder"](picture[None])[len(STAGES) :]
    return on_host(parts["decoder"](np.zeros(memory.shape[:2], np.float32), memory, positions)[0])


def eager(recipe: Recipe, device: torch.device) -> dict[str, Runner]:
    @torch.no_grad()
    def run(module: torch.nn.Module, *inputs: Array) -> tuple[torch.Tensor, ...]:
        return tuple(module(*(torch.as_tensor(each).to(device) for each in inputs)))

    parts = blueprint_of(recipe).parts
    return {name: partial(run, part.module.to(device)) for name, part in parts.items()}


def pictures_a_second(work: Callable[[Picture], Array], pictures: Sequence[Picture], threads: int) -> float:
    """Of the second pass, since the first prepares each size of batch."""
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(work, pictures))
        started = time.perf_counter()
        list(pool.map(work, pictures))
        return len(pictures) / (time.perf_counter() - started)


def network_rows(device: torch.device, count: int) -> Iterator[Row]:
    settings = Settings()
    side, batch = settings.reid.side, settings.inference.batch
    for recipe, size in (
        (Recipe("detector", settings.detection.model, "float32"), (576, 320)),
        (Recipe("embedder", settings.reid.model, "float32", side), (side, side)),
    ):
        pictures = varied_pictures(count, *size, seed=2)
        ours = partial(whole, batched.load(recipe, batch, device)[0])
        rate = pictures_a_second(ours, pictures, batch)
        gain = rate / pictures_a_second(partial(whole, eager(recipe, device)), pictures, 1)
        yield Row(
            f"The {recipe.kind}, against eager PyTorch", "", f"{gain:.1f}×; {rate:.0f} pictures a second"
        )

        on_cpu = partial(whole, eager(recipe, torch.device("cpu")))
        found, expected = (np.concatenate([*map(run, pictures[:CHECKED_PICTURES])]) for run in (ours, on_cpu))
        yield Row(f"The {recipe.kind}'s disagreement", "at most 0.02", f"{disagreement(found, expected):.4f}")


def ingest_row(videos: Sequence[Path]) -> Row:
    cpu_s, cuda_s = (ingest(*videos, "--set", f"inference.device={name}").wall_s for name in ("cpu", "cuda"))
    return Row("`resight ingest`, against the CPU", "", f"{cpu_s / cuda_s:.1f}×")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", nargs="*", type=Path)
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--pictures", type=int, default=256)
    options = parser.parse_args()
    try:
        chosen = batched.gpu() if options.device == "cuda" else torch.device("cpu")
    except ResightError as error:
        parser.exit(1, f"{error}\n")
    measured = [
        *network_rows(chosen, options.pictures),
        *([ingest_row(options.videos)] if options.videos else []),
    ]
    for row in measured:
        print(f"{row.name:40} {row.measured}")
