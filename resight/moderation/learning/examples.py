"""Stores the examples of entries. Each change leaves the entry a job, which revises its evidence."""

import hashlib
import time
from collections.abc import Collection
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, select

from resight.moderation import policy
from resight.moderation.banks import jobs
from resight.storage.catalog.database import Catalog
from resight.storage.catalog.derived_schema import derived_data
from resight.storage.catalog.examples_schema import examples
from resight.storage.catalog.moderation_schema import IS_KEPT, IS_MATCHING, entries
from resight.storage.messages import timestamp
from resight.v1.moderation_pb2 import (
    ACTION_ALLOW,
    ACTION_BLOCK,
    KIND_DESCRIPTION,
    Decision,
    Evidence,
    Verdict,
)
from resight.v1.recognition_pb2 import Example

MAX_EXAMPLES = 500
"""An entry learns from this many of its latest examples, which bounds the time that learning takes."""

_DESCRIBED = [examples.c[name] for name in Example.DESCRIPTOR.fields_by_name]


def note_decision(connection: Connection, video_id: str, decision: Decision, shown: Verdict) -> None:
    """Make examples of a decision, in place of those of an earlier one. The caller has locked the video.

    The decision counts towards the precision of each opinion that was shown, though not all learn from it.
    """
    opinions, taught = _judged_by(decision, shown)
    earlier = connection.scalars(select(examples.c.entry_id).filter_by(video_id=video_id)).all()
    if not (touched := {*earlier, *(each.entry_id for each in opinions)}):
        return
    kept = jobs.lock_entries(connection, entries.c.entry_id.in_(touched) & IS_KEPT)
    connection.execute(examples.delete().filter_by(video_id=video_id))
    for each in opinions:
        if each.entry_id in kept:
            example = Example(
                example_id=id_for(video_id.encode()),
                entry_id=each.entry_id,
                positive=decision.action == ACTION_BLOCK,
                video_id=video_id,
                time_s=each.keyframe_s,
                added_by=decision.moderator,
            )
            _insert(connection, example, _vector_of(connection, video_id, each) if each in taught else None)
    _relearn(connection, kept)


def forget_video(connection: Connection, video_id: str) -> None:
    """Unlearn a video, within the transaction that removes its results."""
    if entry_ids := connection.scalars(select(examples.c.entry_id).filter_by(video_id=video_id)).all():
        jobs.lock_entries(connection, entries.c.entry_id.in_(entry_ids))
        connection.execute(examples.delete().filter_by(video_id=video_id))
        _relearn(connection, entry_ids)


def add_picture(catalog: Catalog, example: Example, vector: bytes, thumbnail: bytes) -> bool:
    """Add a picture, in place of the same one. Return False if the entry has been removed."""
    entry_id, said = example.entry_id, {"example": example.name, "positive": str(example.positive).lower()}
    with catalog.writing() as connection:
        if not jobs.lock_entries(connection, (entries.c.entry_id == entry_id) & IS_KEPT):
            return False
        connection.execute(examples.delete().filter_by(entry_id=entry_id, example_id=example.example_id))
        _insert(connection, example, vector, thumbnail)
        _relearn(connection, [entry_id])
        jobs.audit_entries(connection, example.added_by, "entry.teach", [entry_id], **said)
        return True


def forget(catalog: Catalog, actor: str, entry_id: str, example_ids: Collection[str] | None) -> int:
    """Unlearn some examples or all, and count them. A decision still counts towards the precision."""
    these = (
        _in_use(entry_id)
        if example_ids is None
        else _in_use(entry_id) & examples.c.example_id.in_(example_ids)
    )
    with catalog.writing() as connection:
        jobs.lock_entries(connection, entries.c.entry_id == entry_id)
        count = connection.execute(examples.delete().where(these, examples.c.video_id.is_(None))).rowcount
        count += connection.execute(examples.update().where(these).values(vector=None)).rowcount
        if count:
            _relearn(connection, [entry_id])
            jobs.audit_entries(connection, actor, "entry.forget", [entry_id], examples=str(count))
        return count


def listed(catalog: Catalog, entry_id: str) -> list[Example]:
    """List the examples that an entry learns from, newest first."""
    return [
        Example(**{**row._asdict(), "added_at": timestamp(row.added_at)})
        for row in _latest(catalog, entry_id, *_DESCRIBED)
    ]


def vectors(catalog: Catalog, entry_id: str) -> list[tuple[bool, bytes]]:
    """Return whether each example that an entry learns from is positive, and its vector."""
    return [
        (row.positive, row.vector)
        for row in _latest(catalog, entry_id, examples.c.positive, examples.c.vector)
    ]


def thumbnail(catalog: Catalog, entry_id: str, example_id: str) -> bytes | None:
    with catalog.reading() as connection:
        query = select(examples.c.thumbnail).filter_by(entry_id=entry_id, example_id=example_id)
        jpeg: bytes | None = connection.scalar(query)
    return jpeg


def id_for(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _judged_by(decision: Decision, shown: Verdict) -> tuple[list[Evidence], list[Evidence]]:
    """Return the opinions that a decision judges, and those of them that should learn from it.

    An allow speaks against them all. A block judges none if a banked example could be its reason.
    Otherwise it teaches the surest of those that queued the video. One that is on trial, or that was
    overturned, learns only if nothing else, such as a report, brought the video before the moderator.
    """
    flags = [each for each in shown.evidence if not each.excused and each.action != ACTION_ALLOW]
    opinions = [each for each in flags if each.kind in policy.OPINIONS]
    if decision.action != ACTION_BLOCK:
        return opinions, opinions
    if any(each.kind not in policy.OPINIONS and not each.trial for each in flags):
        return [], []
    reasons = list(filter(policy.counts, opinions)) or ([] if shown.reports.count else opinions)
    return opinions, sorted(reasons, key=lambda each: -each.score)[:1]


def _latest(catalog: Catalog, entry_id: str, *columns: ColumnElement[Any]) -> list[Row[Any]]:
    query = (
        select(*columns).where(_in_use(entry_id)).order_by(examples.c.added_at.desc(), examples.c.example_id)
    )
    with catalog.reading() as connection:
        return list(connection.execute(query.limit(MAX_EXAMPLES)))


def _in_use(entry_id: str) -> ColumnElement[bool]:
    return (examples.c.entry_id == entry_id) & examples.c.vector.is_not(None)


def _insert(
    connection: Connection, example: Example, vector: bytes | None, thumbnail: bytes | None = None
) -> None:
    example.added_at.CopyFrom(timestamp(now := time.time()))
    row = {column.name: getattr(example, column.name) for column in _DESCRIBED}
    more = {"video_id": example.video_id or None, "added_at": now, "vector": vector, "thumbnail": thumbnail}
    connection.execute(examples.insert(), row | more)


def _relearn(connection: Connection, entry_ids: Collection[str]) -> None:
    jobs.schedule(
        connection, entries.c.entry_id.in_(entry_ids) & (entries.c.kind == KIND_DESCRIPTION) & IS_MATCHING
    )


def _vector_of(connection: Connection, video_id: str, evidence: Evidence) -> bytes | None:
    """Return the vector of the keyframe that a description flagged. A classifier learns nothing."""
    if evidence.kind != KIND_DESCRIPTION:
        return None
    from resight.search.frame_outputs import FrameOutputs, as_bytes
    from resight.search.frame_vectors import NAME

    content = connection.scalar(select(derived_data.c.content).filter_by(name=NAME, video_id=video_id))
    return as_bytes(FrameOutputs.parse(content).at(evidence.keyframe_s)) if content else None
