"""Rebuilds the index from the catalog and the blobs.

Points are written in place, under ids that derive from their content. So lookups and matchers keep
working meanwhile, and any part of the work may be done twice.
"""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

from resight.admin.model_change import ModelChange
from resight.damage import marks
from resight.damage.blobs import damage_in_entry, require_blobs, set_aside, set_aside_if_damaged
from resight.damage.index_repair import restore_chunks, restore_faces, restore_objects, restore_sounds
from resight.damage.recovery import Recovery
from resight.matches.similar_videos import restore_video_vectors
from resight.moderation.banks import entries
from resight.moderation.banks.job_worker import BankJobWorker
from resight.search.frame_vectors import restore_frames
from resight.settings import Settings
from resight.storage.catalog import index_state, listing, videos
from resight.storage.index import integrity, objects
from resight.storage.index.entries import KINDS as ENTRY_KINDS
from resight.storage.index.integrity import Bookmark
from resight.storage.index.videos import VideoIndex
from resight.storage.stores import Stores

logger = logging.getLogger(__name__)

PAGE = 200
"""A bookmark is written after this many videos or entries."""

Restore = Callable[[Settings, Stores, Sequence[str]], None]
"""Writes one kind of point for some videos, from what the catalog and the blobs hold of them."""
Step = Callable[[str], Iterator[tuple[str, int]]]
"""A step goes on from a position ("" at first). After each page it yields the next one, and a count."""


KINDS: Mapping[str, Restore] = {
    "objects": restore_objects,
    "vectors": restore_video_vectors,
    "faces": restore_faces,
    "chunks": restore_chunks,
    "sounds": restore_sounds,
    "frames": restore_frames,
}


def reindex(
    settings: Settings,
    stores: Stores,
    from_scratch: bool = False,
    rematch: bool = False,
    progress: Callable[[str, int], None] | None = None,
) -> None:
    """Write every current point and remove every other, going on from where an earlier run stopped.

    `from_scratch` drops the collections first. `progress` is given the step, and what this run did in it.
    """
    require_blobs(settings, stores)
    collections, bank_jobs = stores.index().collections, BankJobWorker(settings, stores)
    repair, recovery = bank_jobs.screening.repair, Recovery(settings, stores, bank_jobs.screening)
    if from_scratch:
        integrity.clear_bookmark(collections)
        for name in (*collections.of_videos(), *collections.of_videos(ENTRY_KINDS)):
            collections.discard(name)
        index_state.begin_repair(stores.catalog, index_state.read(stores.catalog))
    repair.check(thoroughly=True, quietly=from_scratch)
    repair.ready()
    steps = partial(_steps, settings, stores, bank_jobs, recovery if rematch else None)
    stopped = integrity.read_bookmark(collections)
    if stopped and stopped.step not in dict(steps()):
        stopped = None
    for name, step in steps():
        if stopped and stopped.step != name:
            continue
        start, stopped, done = stopped.position if stopped else "", None, 0
        for position, count in step(start):
            integrity.write_bookmark(collections, Bookmark(name, position))
            done += count
            if progress:
                progress(name, done)
    repair.finish()
    bank_jobs.settle()
    recovery.catch_up()
    integrity.clear_bookmark(collections)
    collections.settle()
    _warn_of_damage(stores)


def _steps(
    settings: Settings, stores: Stores, bank_jobs: BankJobWorker, rematcher: Recovery | None
) -> Iterator[tuple[str, Step]]:
    """Pruning comes after the videos, and so removes what was written for one as it was being deleted."""
    check = partial(_check_blobs, stores, thoroughly=not settings.blobs)
    yield "videos with their blobs checked", partial(_in_pages, stores, partial(_each, check))
    for kind, restore in KINDS.items():
        if kind != "faces" or settings.face_models:
            yield (
                f"videos with their {kind} restored",
                partial(_in_pages, stores, partial(restore, settings, stores)),
            )
    change, model_id = ModelChange(settings, stores), settings.reid.model_id
    changing = objects.of_other_models(stores.index().collections, model_id)
    if changing:
        yield f"videos embedded with {model_id}", partial(_in_pages, stores, partial(_each, change.embed))
        yield f"videos matched with {model_id}", partial(_in_pages, stores, partial(_each, change.switch))
        yield "videos caught up", partial(_catch_up, stores, change, model_id)
    for name in stores.index().collections.of_videos():
        yield f"points checked in {name}", partial(_prune, settings, stores, name)
    yield "entries of banks restored", partial(_restore_entries, settings, stores, bank_jobs, change)
    if rematcher:
        yield "videos matched again", partial(_in_pages, stores, partial(_each, rematcher.rematch))


def _check_blobs(stores: Stores, video_id: str, thoroughly: bool) -> None:
    """A video that was set aside is taken back once its blobs are whole again."""
    is_marked = marks.is_marked(stores.catalog, video_id)
    if not set_aside_if_damaged(stores, video_id, thoroughly or is_marked) and is_marked:
        marks.unmark_video(stores.catalog, video_id)


def _warn_of_damage(stores: Stores) -> None:
    videos_left, entries_left = marks.marked_videos(stores.catalog), marks.marked_entries(stores.catalog)
    if videos_left or entries_left:
        logger.warning(
            "Damaged videos: %d. Damaged entries: %d. `resight doctor` names them.",
            len(videos_left),
            len(entries_left),
        )


def _in_pages(stores: Stores, work: Callable[[Sequence[str]], None], after: str) -> Iterator[tuple[str, int]]:
    while video_ids := [video.video_id for video in listing.page(stores.catalog, after, PAGE)]:
        work(video_ids)
        after = video_ids[-1]
        yield after, len(video_ids)


def _each(work: Callable[[str], None], video_ids: Sequence[str]) -> None:
    for video_id in video_ids:
        work(video_id)


def _catch_up(
    stores: Stores, change: ModelChange, model_id: str, _position: str
) -> Iterator[tuple[str, int]]:
    """The old collections go once a whole pass finds no video that came late."""
    while late := sum(map(change.finish, videos.all_ids(stores.catalog))):
        yield "", late
    collections = stores.index().collections
    VideoIndex(collections).drop_other_models(model_id)
    for name in objects.of_other_models(collections, model_id):
        collections.drop(name)


def _prune(
    settings: Settings, stores: Stores, collection: str, start: str | None
) -> Iterator[tuple[str, int]]:
    """A video that the catalog never knew keeps its points: the wrong catalog must not empty an index."""
    collections = stores.index().collections
    while start is not None:
        points, start = collections.scroll(collection, start or None)
        indexed = {
            (point.payload["video_id"], point.payload["revision"]) for point in points if point.payload
        }
        current = listing.revisions_with_points(stores.catalog, {video_id for video_id, _ in indexed})
        stale = [
            (video_id, revision)
            for video_id, revision in indexed
            if current.get(video_id, revision) != revision
        ]
        for video_id, revision in stale:
            collections.remove(video_id, revision)
        # A failed video may just have been tried again, under the same revision.
        for restore in KINDS.values():
            restore(settings, stores, [video_id for video_id, _ in stale])
        yield start or "", len(points)


def _restore_entries(
    settings: Settings, stores: Stores, bank_jobs: BankJobWorker, change: ModelChange, after: str
) -> Iterator[tuple[str, int]]:
    """Write the entries' points again. An object of another model is embedded anew, and matched again."""
    catalog = stores.catalog
    while page := entries.matching_after(catalog, after, PAGE):
        for entry_id, kind in page:
            if error := damage_in_entry(entry_id, stores):
                set_aside(stores, error)
                continue
            marks.unmark_entry(catalog, entry_id)
            if (contents := entries.contents_of(catalog, entry_id)) is None:
                continue
            if any(each.model_id != settings.reid.model_id for each in contents.embeddings):
                object_id = contents.objects[0].object_id
                contents.ClearField("embeddings")
                contents.embeddings.extend(change.describe(contents, [object_id])[object_id])
                entries.set_contents(catalog, entry_id, contents)
                bank_jobs.settle([entry_id])
            elif entries.matching_contents(catalog, [entry_id]):
                bank_jobs.screening.repair.index_entry(entry_id, kind)
        after = page[-1][0]
        yield after, len(page)
