"""Checks each configured part, and names what is wrong with it."""

import logging
import os
import secrets
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from resight.errors import ResightError
from resight.settings import Settings
from resight.storage.blobs import FORMAT_VERSION, Blobs
from resight.storage.catalog import Catalog, listing
from resight.storage.fetching import download, without_secrets
from resight.storage.fetching.roots import parse_root

Check = Callable[[], str]
"""Returns what it saw, or raises ResightError with what is wrong."""


@dataclass(frozen=True, slots=True)
class Finding:
    part: str
    ok: bool
    detail: str


def examine(settings: Settings, more: Mapping[str, Check]) -> Iterator[Finding]:
    """A part that is at fault stops no other check. A store that does not exist yet is made."""
    checks: dict[str, Check] = {
        "catalog": partial(_catalog, settings),
        "index": partial(_index, settings),
        "blobs": partial(_blobs, settings),
        "downloads": partial(_downloads, settings),
    }
    if settings.kafka:
        checks["kafka"] = partial(_kafka, settings)
    for root in settings.upload_roots:
        checks[f"upload root {without_secrets(root)}"] = partial(_root, root, settings)
    for part, check in {**checks, **more}.items():
        try:
            yield Finding(part, True, check())
        except ResightError as error:
            yield Finding(part, False, " ".join(str(error).removeprefix(f"{part}: ").split()))


def _catalog(settings: Settings) -> str:
    with closing(Catalog.open(settings)) as catalog:
        return f"it holds {listing.count(catalog):,} videos"


def _index(settings: Settings) -> str:
    """Samples the catalog's objects: an index that was lost answers every query, with nothing."""
    from resight.storage.index.objects import ObjectIndex

    with closing(ObjectIndex.open(settings)) as index:
        try:
            with closing(Catalog.open(settings)) as catalog:
                sample = listing.some_finished_objects(catalog)
        except ResightError:
            return "it answers, and could not be compared with the catalog"
        if missing := [key for key in sample if not index.holds(key)]:
            raise ResightError(
                f"it lacks {len(missing)} of {len(sample)} sampled objects: run `resight reindex`"
            )
    return f"it answers, and holds all {len(sample)} objects sampled from the catalog"


def _blobs(settings: Settings) -> str:
    blobs, path = Blobs.open(settings), f"v{FORMAT_VERSION}/doctor/{secrets.token_hex(8)}"
    blobs.write(path, b"probe")
    try:
        if blobs.get(path) != b"probe" or path not in blobs.listing(path.rpartition("/")[0]):
            raise ResightError("what was written could not be read back")
    finally:
        blobs.remove(path)
    return "a blob was written, read, listed and removed"


def _downloads(settings: Settings) -> str:
    with download.saved((chunk for chunk in [b"probe"]), settings) as path:
        return f"{path.parent} can be written"


def _kafka(settings: Settings) -> str:
    from resight.consumers.kafka.topics import LIVE, check_topics

    logging.getLogger("kafka").setLevel(logging.CRITICAL)
    for lane in (LIVE, *settings.topics.lanes):
        check_topics(settings, lane)
    return "the brokers answer, and hold every topic"


def _root(root: str, settings: Settings) -> str:
    place = parse_root(root)
    if not isinstance(place, Path):
        return download.probe(place, settings)
    if not (os.path.isdir(place) and os.access(place, os.X_OK)):
        raise ResightError(f"{place} is not a folder that can be entered")
    return "the folder can be entered"
