"""Copies of an analysis's blobs that outlive its video: those of a duplicate, a bank's entry or a hold."""

from collections.abc import Callable
from functools import cache

from resight.storage.blobs import ENTRIES, FORMAT_VERSION, Blobs
from resight.storage.messages import WithKeyframes, places_in


def entry_folder(entry_id: str) -> str:
    return f"{ENTRIES}/{entry_id}"


def entry_of(path: str) -> str | None:
    """Return the id of the entry that a blob belongs to, if it is an entry's."""
    return path.split("/")[-2] if path.startswith(ENTRIES) else None


def hold_folder(hold_id: str) -> str:
    return f"v{FORMAT_VERSION}/holds/{hold_id}"


def repoint_blobs(message: WithKeyframes, copy: Callable[[str], str]) -> None:
    """Point all that a message names at copies. `copy` is given each blob once, and names its copy."""
    copy_once = cache(copy)
    for place in places_in(message):
        place.blob = copy_once(place.blob)


def retain(message: WithKeyframes, source: Blobs, target: Blobs, folder: str) -> None:
    """Copy all that a message points at into a folder, and point it there."""

    def copy(path: str) -> str:
        kept = f"{folder}/{path.rpartition('/')[2]}"
        target.write(kept, source.get(path))
        return kept

    repoint_blobs(message, copy)


def discard(blobs: Blobs, folder: str) -> None:
    for path in blobs.listing(folder):
        blobs.remove(path)
