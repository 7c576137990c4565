"""TIFN's memory of the objects that a video shows often (Qiu et al. 2021, section 3.1)."""

from dataclasses import dataclass

import numpy as np

from resight.models.arrays import Array
from resight.settings.vision import TifnSettings


@dataclass(frozen=True)
class Crop:
    """A detection's part of a feature map."""

    cells: Array
    box: Array
    score: float


@dataclass(eq=False)
class _Candidate:
    crop: Crop
    frequency: int = 1


class GlobalSet:
    """The candidate pool C, and the global set G that its frequent members enter."""

    def __init__(self, settings: TifnSettings) -> None:
        self._settings = settings
        self._pool: list[_Candidate] = []
        self._members: list[_Candidate] = []

    @property
    def crops(self) -> list[Crop]:
        return [member.crop for member in self._members]

    def add(self, crop: Crop) -> None:
        candidate = self._match(crop)
        if candidate is None:
            _admit(_Candidate(crop), self._pool, self._settings.pool_size)
            return
        candidate.frequency += 1
        if crop.score > candidate.crop.score:
            candidate.crop = crop
        if candidate.frequency > self._settings.global_frequency and candidate not in self._members:
            _admit(candidate, self._members, self._settings.global_size, must_be_more_frequent=True)

    def _match(self, crop: Crop) -> _Candidate | None:
        similarities = [np.vdot(known.crop.cells, crop.cells) / len(crop.cells) for known in self._pool]
        if max(similarities, default=-1) < self._settings.pool_similarity:
            return None
        return self._pool[int(np.argmax(similarities))]


def _admit(new: _Candidate, group: list[_Candidate], size: int, must_be_more_frequent: bool = False) -> None:
    if len(group) < size:
        group.append(new)
        return
    weakest = min(group, key=lambda candidate: candidate.crop.score)
    if new.crop.score > weakest.crop.score and (
        new.frequency > weakest.frequency or not must_be_more_frequent
    ):
        group[group.index(weakest)] = new
