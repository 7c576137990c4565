"""Tries a compiled part on an input whose result is known, since damaged weights load without complaint."""

import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from resight.errors import ModelError
from resight.models.arrays import Array, Runner

TOLERANCE = 0.02
"""An output may differ by this share of its length, since threads can add in another order."""


def record(file: Path, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
    """Keep a result beside the part that gave it."""
    for side, arrays in {"inputs": inputs, "outputs": outputs}.items():
        np.savez(_path(file, side), *arrays)


def check(file: Path, network: Runner) -> None:
    """Raise ValueError unless the part gives its recorded result. One that has none is taken on trust."""
    if not _path(file, "outputs").exists():
        return
    inputs, expected = (_read(_path(file, side)) for side in ("inputs", "outputs"))
    for found, known in zip(network(*inputs), expected, strict=True):
        if not np.linalg.norm(np.asarray(found, float) - known) <= TOLERANCE * np.linalg.norm(known):
            raise ValueError(f"its {file.stem} no longer gives the results that it gave when it was compiled")


@contextmanager
def reading_cache(what: str, path: Path) -> Iterator[None]:
    """Blame a failure on the cached file or folder that holds `what`, and say how to mend it."""
    try:
        yield
    except (RuntimeError, ValueError, OSError, EOFError) as error:
        raise ModelError(f"{what} is damaged or cannot be read. Remove {path} to make it again.") from error


def _path(file: Path, side: str) -> Path:
    return file.with_suffix(f".{side}.npz")


def _read(path: Path) -> list[Array]:
    try:
        with np.load(path) as stored:
            return list(stored.values())
    except (zipfile.BadZipFile, EOFError) as error:
        raise ValueError(f"{path.name} cannot be read") from error
