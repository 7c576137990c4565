"""Rebuilds the index from the catalog and the blobs.

Points are written in place, under ids that derive from their content. So lookups and matchers keep
working meanwhile, and any part of the work may be done twice.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

from resight.consumers.chunks import index_chunks
from resight.operations.model_change import ModelChange
from resight.operations.moderation.restoring import restore_entries
from resight.settings import Settings
from resight.storage.catalog import listing, results, videos
from resight.storage.faces import index_faces
from resight.storage.index import bookmark, entries, objects
from resight.storage.index.bookmark import Bookmark
from resight.storage.stores import Stores

PAGE = 200
"""Videos between two bookmarks."""

Restore = Callable[[Settings, Stores, Sequence[str]], None]
"""Writes one kind of point for some videos, from what the catalog and the blobs hold of them."""
Step = Callable[[str], Iterator[tuple[str, int]]]
"""Goes on from a position ("" at first). After each page, yields the next one and a count of things done."""


def _restore_objects(settings: Settings, stores: Stores, video_ids: Sequence[str]) -> None:
    majors = [major for video_id in video_ids for major in results.majors_of(stores.catalog, video_id)]
    stores.index().add(majors)


def _restore_faces(settings: Settings, stores: Stores, video_ids: Sequence[str]) -> None:
    for video_id in video_ids if settings.face_models else ():
        index_faces(results.majors_of(stores.catalog, video_id), settings, stores)


def _restore_chunks(settings: Settings, stores: Stores, video_ids: Sequence[str]) -> None:
    for video_id in video_ids:
        index_chunks(video_id, stores)


KINDS: Mapping[str, Restore] = {
    "objects": _restore_objects,
    "faces": _restore_faces,
    "chunks": _restore_chunks,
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
    collections = stores.index().collections
    if from_scratch:
        bookmark.clear(collections)
        for name in (*collections.of_videos(), *collections.of_videos(entries.KINDS)):
            collections.drop(name)
    stopped = bookmark.read(collections)
    if stopped and stopped.step not in dict(_steps(settings, stores, rematch)):
        stopped = None
    for name, step in _steps(settings, stores, rematch):
        if stopped and stopped.step != name:
            continue
        start, stopped, done = stopped.position if stopped else "", None, 0
        for position, count in step(start):
            bookmark.write(collections, Bookmark(name, position))
            done += count
            if progress:
                progress(name, done)
    bookmark.clear(collections)
    collections.settle()


def _steps(settings: Settings, stores: Stores, rematch: bool) -> Iterator[tuple[str, Step]]:
    """Pruning comes after the videos, and so removes what was written for one as it was being deleted."""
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
    if changing or rematch:
        yield f"videos matched with {model_id}", partial(_in_pages, stores, partial(_each, change.switch))
    if changing:
        yield "videos caught up", partial(_catch_up, stores, change, model_id)
    for name in stores.index().collections.of_videos():
        yield f"points checked in {name}", partial(_prune, settings, stores, name)
    yield "entries of banks restored", partial(restore_entries, settings, stores, change.describe)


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
    for name in objects.of_other_models(collections, model_id):
        collections.drop(name)


def _prune(
    settings: Settings, stores: Stores, collection: str, start: str | None
) -> Iterator[tuple[str, int]]:
    """A video that the catalog never knew keeps its points: the wrong catalog must not empty an index."""
    collections = stores.index().collections
    while start is not None:
        points, start = collections.scroll(collection, start or None)
        held = {(point.payload["video_id"], point.payload["revision"]) for point in points if point.payload}
        current = listing.revisions_with_points(stores.catalog, {video_id for video_id, _ in held})
        stale = [
            (video_id, revision) for video_id, revision in held if current.get(video_id, revision) != revision
        ]
        for video_id, revision in stale:
            collections.remove(video_id, revision)
        # A failed video may just have been tried again, under the same revision.
        for restore in KINDS.values():
            restore(settings, stores, [video_id for video_id, _ in stale])
        yield start or "", len(points)
