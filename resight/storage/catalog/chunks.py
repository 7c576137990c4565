"""Where the local features of each chunk lie. Only the chunks of current revisions have rows."""

import json
import math
import uuid
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, fields

from sqlalchemy import ColumnElement, Connection, bindparam, select

from resight.storage.catalog.database import IDS, VIDEO_ID, Catalog, rows_for
from resight.storage.catalog.schema import chunks, copy_groups
from resight.v1.analysis_pb2 import Chunk, Features, Keyframe
from resight.v1.stored_pb2 import ChunkKeyframes


@dataclass(frozen=True, slots=True)
class ChunkRecord:
    """A row of the table `chunks`, without its keyframes."""

    chunk_id: str
    video_id: str
    revision: int
    start_s: float
    end_s: float
    blob: str
    offset: int
    size: int


_PLACE = ("start_s", "end_s", "blob", "offset", "size")
_RECORDS = select(*(chunks.c[field.name] for field in fields(ChunkRecord)))
# A check for copies asks these two for every candidate, and building a query costs more than running it.
_IN_STRETCH = _RECORDS.where(
    chunks.c.video_id == VIDEO_ID,
    chunks.c.start_s <= bindparam("end_s"),
    chunks.c.end_s >= bindparam("start_s"),
).order_by(chunks.c.start_s, chunks.c.end_s)
_WITH_GROUPS = (
    _RECORDS.add_columns(copy_groups.c.earliest_id)
    .outerjoin(copy_groups, copy_groups.c.video_id == chunks.c.video_id)
    .where(chunks.c.chunk_id.in_(IDS))
)


def insert(connection: Connection, features: Features) -> None:
    """Call this within the transaction that stores the analysis."""
    video_id, revision = features.upload.video_id, features.upload.revision
    order = [(keyframe.shot, keyframe.time_s) for keyframe in features.keyframes]
    rows = []
    for number, chunk in enumerate(features.chunks):
        first = bisect_left(order, (chunk.shot, chunk.start_s))
        stop = bisect_right(order, (chunk.shot, chunk.end_s))
        rows.append(
            {
                "chunk_id": str(uuid.uuid5(uuid.NAMESPACE_OID, json.dumps([video_id, revision, number]))),
                "video_id": video_id,
                "revision": revision,
                "keyframes": ChunkKeyframes(keyframes=features.keyframes[first:stop]).SerializeToString(),
            }
            | {name: getattr(chunk, name) for name in _PLACE}
        )
    if rows:
        connection.execute(chunks.insert(), rows)


def remove(connection: Connection, video_id: str) -> None:
    connection.execute(chunks.delete().where(chunks.c.video_id == video_id))


def places_of(connection: Connection, video_id: str) -> list[Chunk]:
    """Read a video's chunks, as the features stage gave them."""
    query = select(chunks).filter_by(video_id=video_id).order_by(chunks.c.start_s, chunks.c.end_s)
    return [
        Chunk(
            shot=next((each.shot for each in ChunkKeyframes.FromString(row.keyframes).keyframes), 0),
            **{name: getattr(row, name) for name in _PLACE},
        )
        for row in connection.execute(query)
    ]


def records(catalog: Catalog, *conditions: ColumnElement[bool]) -> list[ChunkRecord]:
    """Read the chunks that meet the conditions, in order of video and time."""
    query = _RECORDS.where(*conditions).order_by(chunks.c.video_id, chunks.c.start_s, chunks.c.end_s)
    with catalog.reading() as connection:
        return [ChunkRecord(*row) for row in connection.execute(query)]


def chunks_of(
    catalog: Catalog, video_id: str, start_s: float = -math.inf, end_s: float = math.inf
) -> list[ChunkRecord]:
    """Read those of a video's chunks that reach into a stretch of time."""
    with catalog.reading() as connection:
        rows = connection.execute(_IN_STRETCH, {"video_id": video_id, "start_s": start_s, "end_s": end_s})
        return [ChunkRecord(*row) for row in rows]


def current(
    catalog: Catalog, chunk_ids: Sequence[str], *conditions: ColumnElement[bool]
) -> list[ChunkRecord]:
    """Read chunks in the order given, leaving out those of replaced, failed and deleted videos."""
    rows = rows_for(catalog, _RECORDS.where(chunks.c.chunk_id.in_(IDS), *conditions), chunk_ids)
    found = {row.chunk_id: ChunkRecord(*row) for row in rows}
    return [found[chunk_id] for chunk_id in chunk_ids if chunk_id in found]


def with_groups(catalog: Catalog, chunk_ids: Sequence[str]) -> list[tuple[ChunkRecord, str | None]]:
    """Read current chunks, each with the earliest video of its video's group of copies, if it has one."""
    found = {row.chunk_id: row for row in rows_for(catalog, _WITH_GROUPS, chunk_ids)}
    return [(ChunkRecord(*row[:-1]), row.earliest_id) for each in chunk_ids if (row := found.get(each))]


def keyframes_of(catalog: Catalog, chunk_id: str) -> Sequence[Keyframe]:
    """Read a chunk's keyframes, or none if it is no longer current."""
    with catalog.reading() as connection:
        stored = connection.scalar(select(chunks.c.keyframes).where(chunks.c.chunk_id == chunk_id))
    return ChunkKeyframes.FromString(stored or b"").keyframes
