"""Reads the matrices that `resight train` fits from a model folder."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import TypeAlias
from zipfile import BadZipFile

import numpy as np

from resight.errors import ModelError
from resight.models.arrays import Array

FILE = "heads.npz"

Heads: TypeAlias = Mapping[str, Array]
"""Each name has a stack of matrices: one for each of the `parts`, the `stripes` and CPSN's `stages`."""


@cache
def load_heads(folder: Path | None) -> Heads:
    if folder is None:
        return {}
    try:
        with np.load(folder / FILE) as arrays:
            return dict(arrays)
    except (OSError, ValueError, BadZipFile) as error:
        raise ModelError(f"trained: cannot read {folder / FILE}: {error}") from error
