"""Keeps the points of every banked picture in memory, in step with the catalog."""

import threading
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import count, product

from resight.moderation.banks import entries
from resight.moderation.signals.pictures.examples import read_points
from resight.settings import Settings
from resight.storage.stores import Stores
from resight.v1.moderation_pb2 import KIND_SIGHTING
from resight.v1.stored_pb2 import EntryContents
from resight.vision.instance_search.voting import InvertedFile, Postings, queries_of
from resight.vision.local_features.chunks import Chunk

MIN_VOTING_RARITY = 27
"""A plainer picture, such as a disc or a cross, has too few and too common points to win a vote."""
READERS = 8
"""Blobs that are read at once."""


@dataclass(frozen=True, slots=True)
class Pictures:
    """The pictures that were being matched at one moment."""

    compared_directly: frozenset[str]
    """The oldest, and the plainest."""
    files: Sequence[InvertedFile]
    """The points of the others, and perhaps of some that are no longer matched."""
    entry_ids: Mapping[int, str]
    """Of the others, by their numbers in the files."""
    settings: Settings

    def voted_for(self, chunk: Chunk) -> set[str]:
        numbers: set[int] = set()
        for frame in chunk.frames:
            for query, file in product(queries_of(frame.features, self.settings.search.example), self.files):
                owners, weights = file.votes(query)
                numbers.update(owners[weights >= self.settings.moderation.pictures.min_vote].tolist())
        return {self.entry_ids[number] for number in numbers if number in self.entry_ids}


class PictureIndex:
    """Safe to share between threads. It takes some 20 kB a picture."""

    def __init__(self, stores: Stores, settings: Settings) -> None:
        self._stores, self._settings = stores, settings
        self._lock = threading.Lock()
        self._next_number = count()
        self._numbers: dict[str, int] = {}
        self._plain: set[str] = set()
        self._files: list[InvertedFile] = []

    def current(self) -> Pictures:
        """Blocks while it reads the pictures that have been added since the last call."""
        catalog, oldest = self._stores.catalog, self._settings.moderation.pictures.compare_all
        with self._lock:
            matched = set(entries.of_kind(catalog, KIND_SIGHTING))
            direct = matched.intersection(entries.oldest_of_kind(catalog, KIND_SIGHTING, oldest))
            voting = matched - direct
            if len(self._numbers.keys() - voting) > len(voting):
                self._numbers, self._files = {}, []
            self._load(voting - self._plain - self._numbers.keys())
            return Pictures(
                frozenset(direct | (self._plain & matched)),
                tuple(self._files),
                {number: entry_id for entry_id, number in self._numbers.items() if entry_id in voting},
                self._settings,
            )

    def _load(self, entry_ids: Collection[str]) -> None:
        """If one picture cannot be read, the others are kept, so that the next call need not read them."""

        def read(entry_id: str, contents: EntryContents, number: int) -> None:
            example = read_points(entry_id, contents, self._stores.blobs)
            if example.rarity < MIN_VOTING_RARITY:
                self._plain.add(entry_id)
            else:
                loaded[entry_id] = number, Postings.of(number, example)

        loaded: dict[str, tuple[int, Postings]] = {}
        wanted = entries.matching_contents(self._stores.catalog, entry_ids)
        with ThreadPoolExecutor(READERS, "pictures") as readers:
            reads = [readers.submit(read, *each, next(self._next_number)) for each in wanted.items()]
        if loaded:
            self._add([postings for _, postings in loaded.values()])
            self._numbers.update((entry_id, number) for entry_id, (number, _) in loaded.items())
        for each in reads:
            each.result()

    def _add(self, parts: list[Postings]) -> None:
        """Files are merged as they near each other's size, so that there are few and few are rebuilt."""
        files, size = list(self._files), sum(len(part.words) for part in parts)
        while files and len(files[-1]) <= 4 * size:
            size += len(files[-1])
            parts.append(files.pop().postings)
        self._files = [*files, InvertedFile(Postings.joined(parts))]
