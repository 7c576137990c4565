"""Checks each configured part, and names what is wrong with it."""

import logging
import os
import secrets
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from resight.damage import marks
from resight.damage.blobs import damage_in, damage_in_entry, require_blobs, set_aside
from resight.errors import ResightError
from resight.moderation import holds
from resight.moderation.banks import entries
from resight.settings import Settings
from resight.storage.blobs import FORMAT_VERSION, Blobs
from resight.storage.catalog import Catalog, analyses, index_state, listing, videos
from resight.storage.catalog.database import FILE_NAME
from resight.storage.catalog.index_state import Phase
from resight.storage.stores import Stores
from resight.v1.moderation_pb2 import ENTRY_STATE_REMOVED
from resight.v1.stored_pb2 import HoldContents
from resight.videos import fetching
from resight.videos.uris import parse_root, without_secrets

SAMPLED_VIDEOS = 100
MAX_NAMED = 20
"""One result names at most this many damaged things."""
_REPAIR = "the next upload repairs it, and so does `resight reindex`"
_PUT_BACK = "its blobs are whole again, which `resight reindex` takes in"

Check = Callable[[], str]
"""A check returns what it saw, or raises ResightError with what is wrong."""


@dataclass(frozen=True, slots=True)
class CheckResult:
    part: str
    ok: bool
    detail: str


def examine(
    settings: Settings, more: Mapping[str, Callable[[Settings], str]], every_video: bool = False
) -> Iterator[CheckResult]:
    """Check each part, and then those in `more`. A part that is at fault stops no other check.

    The blobs of a sample of the videos are read, or those of `every_video`. What is damaged is set aside.
    """
    with ExitStack() as cleanup:
        if not (settings.catalog or os.path.lexists(settings.data / FILE_NAME)):
            yield _run("data folder", partial(_unused_folder, settings))
            settings = settings.model_copy(update={"data": Path(cleanup.enter_context(TemporaryDirectory()))})
        stores = {"catalog": _catalog, "index": _index, "blobs": _blobs}
        findings = {part: _run(part, partial(check, settings)) for part, check in stores.items()}
        yield from findings.values()
        checks: dict[str, Check] = {}
        if findings["catalog"].ok and findings["blobs"].ok:
            opened = cleanup.enter_context(closing(Stores(settings)))
            checks |= _checks_of_contents(settings, opened, every_video)
        checks["downloads"] = partial(_downloads, settings)
        if settings.kafka:
            checks["kafka"] = partial(_kafka, settings)
        for root in settings.upload_roots:
            checks[f"upload root {without_secrets(root)}"] = partial(_root, root, settings)
        checks |= {part: partial(check, settings) for part, check in more.items()}
        yield from (_run(part, check) for part, check in checks.items())


def _run(part: str, check: Check) -> CheckResult:
    try:
        return CheckResult(part, True, check())
    except ResightError as error:
        return CheckResult(part, False, " ".join(str(error).removeprefix(f"{part}: ").split()))


def _unused_folder(settings: Settings) -> str:
    """An empty folder, such as a new volume, awaits a library. Any other that was named may be a slip."""
    if not settings.data.is_dir() or any(each.name != "lost+found" for each in settings.data.glob("*")):
        Catalog.require(settings)
    return f"there is no library in {settings.data} yet"


def _catalog(settings: Settings) -> str:
    with closing(Catalog.open(settings)) as catalog:
        return f"it holds {listing.count(catalog):,} videos"


def _index(settings: Settings) -> str:
    """An index that was lost answers every query, with nothing. So it is compared with the catalog."""
    from resight.storage.index import integrity
    from resight.storage.index.objects import ObjectIndex

    with closing(ObjectIndex.open(settings)) as index, ExitStack() as opened:
        try:
            catalog = opened.enter_context(closing(Catalog.open(settings)))
        except ResightError:
            return "it answers, and could not be compared with the catalog"
        if integrity.is_foreign(index.collections, catalog):
            is_embedded = not (settings.index or settings.catalog)
            raise ResightError(
                f"it belongs to another catalog: {_REPAIR}"
                if is_embedded
                else integrity.foreign_advice(settings)
            )
        if lost := integrity.loss(index.collections, catalog, every_entry=True):
            raise ResightError(f"{lost}: {_REPAIR}")
        if index_state.read(catalog).phase not in (Phase.UNCLAIMED, Phase.WHOLE):
            raise ResightError(
                "its repair is unfinished: a running service finishes it, and so does `resight reindex`"
            )
        sample = listing.some_finished_objects(catalog)
        if missing := [key for key in sample if not index.holds(key)]:
            raise ResightError(f"it lacks {len(missing)} of {len(sample)} sampled objects: {_REPAIR}")
    return f"it answers, and holds the entries, the latest videos and all {len(sample)} sampled objects"


def _checks_of_contents(settings: Settings, stores: Stores, every_video: bool) -> dict[str, Check]:
    def checked(check: Check) -> str:
        require_blobs(settings, stores)
        return check()

    checks: dict[str, Callable[[Stores], str]] = {
        "entries": _entries,
        "holds": _holds,
        "videos": partial(_videos, every_video=every_video),
    }
    return {part: partial(checked, partial(check, stores)) for part, check in checks.items()}


def _entries(stores: Stores) -> str:
    entry_ids, marked = entries.all_ids(stores.catalog), marks.marked_entries(stores.catalog)

    def fault(entry_id: str) -> str:
        if error := damage_in_entry(entry_id, stores):
            set_aside(stores, error)
        entry = entries.by_id(stores.catalog, entry_id) if error or entry_id in marked else None
        if entry is None or entry.state == ENTRY_STATE_REMOVED:
            return ""
        return f"{entry.name} ({entry_id}) of the bank {entry.bank}: {error or _PUT_BACK}"

    return _summary(entry_ids, fault, "add each one's file to its bank again, or remove it")


def _holds(stores: Stores) -> str:
    def fault(hold_id: str) -> str:
        error = damage_in(holds.contents_of(stores.catalog, hold_id) or HoldContents(), stores.blobs)
        hold = holds.by_id(stores.catalog, hold_id) if error else None
        return f"the hold on {hold.video_id}: {error}" if hold else ""

    return _summary(holds.all_ids(stores.catalog), fault, "copy each blob back from a backup")


def _videos(stores: Stores, every_video: bool) -> str:
    catalog, marked = stores.catalog, set(marks.marked_videos(stores.catalog))
    chosen = videos.all_ids(catalog) if every_video else marks.some_videos(catalog, SAMPLED_VIDEOS)

    def fault(video_id: str) -> str:
        features = analyses.stored_features(catalog, video_id)
        error = damage_in(features, stores.blobs)
        if error and features == analyses.stored_features(catalog, video_id):  # else it went meanwhile
            set_aside(stores, error, video_id)
            return f"{video_id}: {error}"
        return f"{video_id}: {_PUT_BACK}" if video_id in marked else ""

    return _summary(sorted({*chosen, *marked}), fault, "ingest each again, or delete it")


def _summary(ids: Sequence[str], fault: Callable[[str], str], remedy: str) -> str:
    if found := list(filter(None, map(fault, ids))):
        raise ResightError(
            f"{len(found):,} of {len(ids):,} damaged ({remedy}): {'; '.join(found[:MAX_NAMED])}"
        )
    return f"the blobs of {len(ids):,} were read, and are whole"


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
    with fetching.saved((chunk for chunk in [b"probe"]), settings) as path:
        return f"{path.parent} can be written"


def _kafka(settings: Settings) -> str:
    from resight.consumers.kafka.brokers import LIVE, check_topics

    logging.getLogger("kafka").setLevel(logging.CRITICAL)
    for lane in (LIVE, *settings.topics.lanes):
        check_topics(settings, lane)
    return "the brokers answer, and hold every topic"


def _root(root: str, settings: Settings) -> str:
    place = parse_root(root)
    if not isinstance(place, Path):
        return fetching.probe(place, settings)
    if not (os.path.isdir(place) and os.access(place, os.X_OK)):
        raise ResightError(f"{place} is not a folder that can be entered")
    return "the folder can be entered"
