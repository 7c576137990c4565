"""How many points of a sparse collection hold each term. Edge would count within each part alone."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from resight.storage.index.models import Json

SLOTS = 1 << 22
"""More than there are terms. Any beyond it would share counts."""


class Frequencies:
    """A kill can leave one batch uncounted, which only shifts a ranking."""

    def __init__(self, path: Path) -> None:
        with path.open("ab") as file:
            file.truncate(4 * SLOTS)
        self._counts = np.asarray(np.memmap(path, np.int32))

    def count(self, points: Iterable[Json], change: int) -> None:
        for point in points:
            for vector in point["vector"].values():
                self._counts[np.array(vector["indices"], int) % SLOTS] += change

    def weighed(self, query: Json, points: int) -> Json:
        """A sparse query, with each value times the inverse document frequency that Qdrant would use."""
        holders = self._counts[np.array(query["indices"], int) % SLOTS].clip(0, points)
        return query | {"values": (np.log((points + 1) / (holders + 0.5)) * query["values"]).tolist()}
