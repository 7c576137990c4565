"""Groups of copies, each named by its earliest video.

A *link* is a copy that covers nearly all of one of its videos. It brings a video that has no group into the
other's. Two groups become one only through a copy that covers both videos, so that compilations do not chain
all that they quote into one group.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping

from sqlalchemy import ColumnElement, Connection, Select, func, select

from resight.storage.catalog.database import IDS, Catalog, rows_for, take_lock
from resight.storage.catalog.schema import chunks, copies, copy_groups, videos
from resight.storage.catalog.videos import FIRST_SEEN, PAGE

_LOCK = int.from_bytes(b"groups")
"""A change to a group touches videos whose rows the caller does not hold, so it takes this lock."""
_IS_LINK = copies.c.whole_sides > 0
_BY_ID = select(copy_groups).where(copy_groups.c.video_id.in_(IDS))
_THEIR_GROUPS = select(copy_groups.c.earliest_id).where(copy_groups.c.video_id.in_(IDS)).scalar_subquery()
_GROUP_MEMBERS = select(copy_groups.c.video_id).where(copy_groups.c.earliest_id.in_(_THEIR_GROUPS))

VIRAL_VIDEOS = 20
"""A viral group has at least this many videos."""
VIRAL_SHARE = 0.1
"""A viral group holds this share of the index, where its words weigh too little to be found."""


def join(connection: Connection, video_id: str, whole_sides: Mapping[str, int]) -> None:
    """Group a video with those that it has copies with, given how many sides of each copy are whole."""
    linked = {other: sides for other, sides in whole_sides.items() if sides}
    if not linked:
        return
    take_lock(connection, _LOCK)
    known = read(connection, [video_id, *linked])
    names = {known[other] for other, sides in linked.items() if sides == 2 and other in known}
    if video_id in known:
        names.add(known[video_id])
    elif not names and (near := {known[other] for other in linked if other in known}):
        names.add(_earliest(connection, videos.c.video_id.in_(near)))
    newcomers = {video_id, *linked} - known.keys()
    earliest = _earliest(connection, videos.c.video_id.in_(names | newcomers))
    connection.execute(
        copy_groups.update()
        .where(copy_groups.c.earliest_id.in_(names - {earliest}))
        .values(earliest_id=earliest)
    )
    _insert(connection, newcomers, earliest)


def leave(connection: Connection, video_id: str) -> None:
    """Take a video out of its group. Call this while the video's copies are still recorded."""
    if not (earliest := _hold(connection, video_id)):
        return
    connection.execute(copy_groups.delete().where(copy_groups.c.video_id == video_id))
    neighbours = select(copies.c.other_video_id).where(copies.c.video_id == video_id, _IS_LINK)
    parts = list(_components(connection, _members(earliest).where(copy_groups.c.video_id.in_(neighbours))))
    # If its neighbours hold together without it then so does the group, which may be too large to read.
    if video_id == earliest or len(parts) != 1 or len(parts[0]) == 1:
        _rebuild(connection, earliest)


def regroup(connection: Connection, video_id: str) -> None:
    """Rebuild a video's group, after one of its copies has gone or its time of upload has changed."""
    if earliest := _hold(connection, video_id):
        _rebuild(connection, earliest)


def earliest_of(catalog: Catalog, video_ids: Collection[str]) -> dict[str, str]:
    """For each of some videos that is in a group, that group's earliest."""
    return {row.video_id: row.earliest_id for row in rows_for(catalog, _BY_ID, video_ids)}


def group_members_of(catalog: Catalog, video_ids: Iterable[str]) -> set[str]:
    """Every video that is in a group with one of these."""
    return {row.video_id for row in rows_for(catalog, _GROUP_MEMBERS, video_ids)}


def name_of(video_id: ColumnElement[str]) -> ColumnElement[str]:
    """The earliest video of a video's group, or the video itself."""
    return func.coalesce(
        select(copy_groups.c.earliest_id).where(copy_groups.c.video_id == video_id).scalar_subquery(),
        video_id,
    )


def viral(catalog: Catalog, min_videos: int = VIRAL_VIDEOS, min_share: float = VIRAL_SHARE) -> list[str]:
    """The earliest videos of the groups that hold a share of all chunks. It counts them all: ask seldom."""
    large = (
        select(copy_groups.c.earliest_id)
        .group_by(copy_groups.c.earliest_id)
        .having(func.count() >= min_videos)
    )
    sizes = (
        select(copy_groups.c.earliest_id, func.count())
        .join(chunks, chunks.c.video_id == copy_groups.c.video_id)
        .group_by(copy_groups.c.earliest_id)
    )
    with catalog.reading() as connection:
        held = connection.execute(sizes.where(copy_groups.c.earliest_id.in_(large))).all()
        total = held and connection.scalar(select(func.count()).select_from(chunks))
    return sorted(earliest for earliest, count in held if total and count >= min_share * total)


def every_group(catalog: Catalog) -> Iterator[list[str]]:
    """Each group's videos, the earliest first, with no transaction left open between groups."""
    query = first_page = (
        select(copy_groups.c.earliest_id).distinct().order_by(copy_groups.c.earliest_id).limit(PAGE)
    )
    while True:
        with catalog.reading() as connection:
            page = connection.scalars(query).all()
        for earliest in page:
            with catalog.reading() as connection:
                members = list(connection.scalars(_in_order(videos.c.video_id.in_(_members(earliest)))))
            if members:
                yield members
        if len(page) < PAGE:
            return
        query = first_page.where(copy_groups.c.earliest_id > page[-1])


def _hold(connection: Connection, video_id: str) -> str | None:
    """Take the lock if the video is in a group, and return that group's earliest video."""
    if not read(connection, [video_id]):
        return None
    take_lock(connection, _LOCK)
    return read(connection, [video_id]).get(video_id)


def _rebuild(connection: Connection, earliest: str) -> None:
    """Split a group into the parts that its links hold together, and name each anew."""
    in_order = connection.scalars(_in_order(videos.c.video_id.in_(_members(earliest))))
    places = {video_id: place for place, video_id in enumerate(in_order)}
    parts = [part for part in _components(connection, _members(earliest)) if len(part) > 1]
    connection.execute(copy_groups.delete().where(copy_groups.c.earliest_id == earliest))
    for part in parts:
        _insert(connection, part, min(part, key=places.__getitem__))


def _components(connection: Connection, members: Select[str]) -> Iterator[set[str]]:
    """The connected components of some videos, by the links among them."""
    unvisited = set(connection.scalars(members))
    links = select(copies.c.video_id, copies.c.other_video_id).where(
        copies.c.video_id.in_(members), copies.c.other_video_id.in_(members), _IS_LINK
    )
    neighbours = defaultdict(set)
    for one, other in connection.execute(links):
        neighbours[one].add(other)
    while unvisited:
        part, edge = set[str](), {unvisited.pop()}
        while edge:
            part |= edge
            unvisited -= edge
            edge = {other for one in edge for other in neighbours[one]} & unvisited
        yield part


def _members(earliest: str) -> Select[str]:
    return select(copy_groups.c.video_id).where(copy_groups.c.earliest_id == earliest)


def _in_order(which: ColumnElement[bool]) -> Select[str]:
    return select(videos.c.video_id).where(which).order_by(FIRST_SEEN, videos.c.video_id)


def _earliest(connection: Connection, which: ColumnElement[bool]) -> str:
    return connection.scalars(_in_order(which).limit(1)).one()


def read(connection: Connection, video_ids: Collection[str]) -> dict[str, str]:
    """Return the earliest video of the group of each of these that is in one."""
    rows = connection.execute(_BY_ID, {"ids": list(video_ids)})
    return {row.video_id: row.earliest_id for row in rows}


def _insert(connection: Connection, video_ids: Iterable[str], earliest: str) -> None:
    if rows := [{"video_id": video_id, "earliest_id": earliest} for video_id in video_ids]:
        connection.execute(copy_groups.insert(), rows)
