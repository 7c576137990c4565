"""Rebuilds the index from the catalog and the blobs.

Points are written in place, under ids that derive from their content. So lookups and matchers keep
working meanwhile, and any part of the work may be done twice.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

from resight.storage.catalog import listing, results
from resight.storage.index import bookmark
from resight.storage.index.bookmark import Bookmark
from resight.storage.stores import Stores

PAGE = 200
"""Videos between two bookmarks."""

Restore = Callable[[Stores, Sequence[str]], None]
"""Writes one kind of point for some videos, from what the catalog and the blobs hold of them."""
Step = Callable[[str], Iterator[tuple[str, int]]]
"""Goes on from a position ("" at first). After each page, yields the next one and a count of things done."""


def _restore_objects(stores: Stores, video_ids: Sequence[str]) -> None:
    majors = [major for video_id in video_ids for major in results.majors_of(stores.catalog, video_id)]
    stores.index().add(majors)


KINDS: Mapping[str, Restore] = {"objects": _restore_objects}


def reindex(
    stores: Stores, from_scratch: bool = False, progress: Callable[[str, int], None] | None = None
) -> None:
    """Write every current point and remove every other, going on from where an earlier run stopped.

    `from_scratch` drops the collections first. `progress` is given the step, and what this run did in it.
    """
    collections = stores.index().collections
    if from_scratch:
        bookmark.clear(collections)
        for name in collections.of_videos():
            collections.drop(name)
    stopped = bookmark.read(collections)
    if stopped and stopped.step not in dict(_steps(stores)):
        stopped = None
    for name, step in _steps(stores):
        if stopped and stopped.step != name:
            continue
        start, stopped, done = stopped.position if stopped else "", None, 0
        for position, count in step(start):
            bookmark.write(collections, Bookmark(name, position))
            done += count
            if progress:
                progress(name, done)
    bookmark.clear(collections)


def _steps(stores: Stores) -> Iterator[tuple[str, Step]]:
    """Pruning comes last, and so also removes what was written for a video as it was being deleted."""
    for kind, restore in KINDS.items():
        yield f"videos with their {kind} restored", partial(_restore_all, stores, restore)
    for name in stores.index().collections.of_videos():
        yield f"points checked in {name}", partial(_prune, stores, name)


def _restore_all(stores: Stores, restore: Restore, after: str) -> Iterator[tuple[str, int]]:
    while video_ids := [video.video_id for video in listing.page(stores.catalog, after, PAGE)]:
        restore(stores, video_ids)
        after = video_ids[-1]
        yield after, len(video_ids)


def _prune(stores: Stores, collection: str, start: str | None) -> Iterator[tuple[str, int]]:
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
            restore(stores, [video_id for video_id, _ in stale])
        yield start or "", len(points)
