"""The groups of copies in a collection."""

from collections.abc import Iterator, Sequence

from resight.copies import groups, recorded_copies
from resight.storage.catalog import Catalog
from resight.v1.match_pb2 import Copy, CopyGroup, GroupedVideo


def duplicates(catalog: Catalog) -> Iterator[CopyGroup]:
    """Every group, then one pair for any two groups or lone videos that share some footage."""
    for members in groups.every_group(catalog):
        yield CopyGroup(videos=[GroupedVideo(video_id=members[0]), *_later(catalog, members)])
    for video_id, copy in recorded_copies.across_groups(catalog):
        pair = GroupedVideo(video_id=copy.other_video_id), GroupedVideo(video_id=video_id, copy=copy)
        yield CopyGroup(videos=pair, partial=True)


def _later(catalog: Catalog, members: Sequence[str]) -> Iterator[GroupedVideo]:
    places = {video_id: place for place, video_id in enumerate(members)}

    def place(copy: Copy) -> int:
        return places[copy.other_video_id]

    for video_id in members[1:]:
        within = (
            copy for copy in recorded_copies.of_video(catalog, video_id) if copy.other_video_id in places
        )
        yield GroupedVideo(video_id=video_id, copy=min(within, key=place, default=None))
