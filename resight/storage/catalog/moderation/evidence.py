"""What entries have matched. Callers that write hold the video's row."""

import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from sqlalchemy import Connection, func, select

from resight.settings.moderation import FloodSettings
from resight.storage.catalog import audit
from resight.storage.catalog.database import Catalog, insert_new
from resight.storage.catalog.moderation import jobs
from resight.storage.catalog.moderation.entries import IS_MATCHING
from resight.storage.catalog.moderation.rules import Excuses
from resight.storage.catalog.moderation.tables import banks, entries, evidence, excuses
from resight.v1.moderation_pb2 import (
    ACTION_ALLOW,
    ACTION_BLOCK,
    ACTION_REVIEW,
    ENTRY_STATE_ENABLED,
    ENTRY_STATE_HELD,
    Evidence,
)

SYSTEM = "resight"
"""The actor of what no person did."""

_IN_BANKS = entries.join(banks, banks.c.name == entries.c.bank)
_TOLD = (
    select(evidence.c.found, evidence.c.while_held, entries, banks.c.action, banks.c.trial)
    .select_from(evidence.join(_IN_BANKS, entries.c.entry_id == evidence.c.entry_id))
    .where(IS_MATCHING)
)
_MAY_FLOOD = (
    (entries.c.state == ENTRY_STATE_ENABLED)
    & ~entries.c.confirmed
    & ~banks.c.trial
    & (banks.c.action != ACTION_ALLOW)
)


@dataclass(frozen=True, slots=True)
class Findings:
    """What a check of one video came to."""

    evidence: Sequence[Evidence] = ()
    excuses: Excuses = field(default_factory=dict)
    flood: FloodSettings | None = None
    """Given for an upload, and not when looking back."""


def record(connection: Connection, video_id: str, findings: Findings) -> None:
    """What an entry found that has since been disabled or removed is dropped."""
    if findings.excuses:
        shown = [
            {"allowed_id": allowed_id, "entry_id": entry_id, "found": found.SerializeToString()}
            for (allowed_id, entry_id), found in sorted(findings.excuses.items())
        ]
        connection.execute(insert_new(connection, excuses), shown)
    if not findings.evidence:
        return
    found, now = {each.entry_id: each for each in findings.evidence}, time.time()
    these = entries.c.entry_id.in_(jobs.lock_entries(connection, entries.c.entry_id.in_(found) & IS_MATCHING))
    held = set[str]()
    if findings.flood:
        for entry_id in connection.scalars(
            select(entries.c.entry_id).select_from(_IN_BANKS).where(these, _MAY_FLOOD)
        ).all():
            _hold_if_flooding(connection, entry_id, findings.flood, now)
        held.update(
            connection.scalars(select(entries.c.entry_id).where(these, entries.c.state == ENTRY_STATE_HELD))
        )
    for entry_id in connection.scalars(select(entries.c.entry_id).where(these)).all():
        row = {"entry_id": entry_id, "video_id": video_id, "found": found[entry_id].SerializeToString()}
        when = {"live_at": now if findings.flood else None, "while_held": entry_id in held}
        connection.execute(insert_new(connection, evidence), row | when)


def read(connection: Connection, video_id: str) -> list[Evidence]:
    """With what its entries and their banks now say."""
    told = []
    for row in connection.execute(_TOLD.where(evidence.c.video_id == video_id)):
        found = Evidence.FromString(row.found)
        is_held = row.state == ENTRY_STATE_HELD
        doubtful = found.likeness or (is_held and row.while_held)
        action = ACTION_REVIEW if doubtful and row.action == ACTION_BLOCK else row.action
        said = {
            "bank": row.bank,
            "entry_name": row.name,
            "reason": row.reason,
            "external_id": row.external_id,
        }
        found.MergeFrom(
            Evidence(action=action, trial=row.trial, held=is_held and action == ACTION_REVIEW, **said)
        )
        told.append(found)
    return told


def read_excuses(connection: Connection, allowed_ids: Collection[str], entry_ids: Collection[str]) -> Excuses:
    if not (allowed_ids and entry_ids):
        return {}
    query = select(excuses).where(excuses.c.allowed_id.in_(allowed_ids), excuses.c.entry_id.in_(entry_ids))
    return {
        (row.allowed_id, row.entry_id): Evidence.FromString(row.found) for row in connection.execute(query)
    }


def videos_of(catalog: Catalog, entry_id: str, after: str = "", limit: int | None = None) -> list[str]:
    """The videos that an entry has matched, in order."""
    query = select(evidence.c.video_id).where(evidence.c.entry_id == entry_id, evidence.c.video_id > after)
    with catalog.reading() as connection:
        return list(connection.scalars(query.order_by(evidence.c.video_id).limit(limit)))


def drop_unless_matching(connection: Connection, entry_id: str, video_ids: Collection[str]) -> None:
    if not jobs.lock_entries(connection, (entries.c.entry_id == entry_id) & IS_MATCHING):
        connection.execute(
            evidence.delete().where(evidence.c.entry_id == entry_id, evidence.c.video_id.in_(video_ids))
        )


def forget(connection: Connection, video_id: str) -> None:
    connection.execute(evidence.delete().where(evidence.c.video_id == video_id))


def _hold_if_flooding(connection: Connection, entry_id: str, flood: FloodSettings, now: float) -> None:
    recent = select(func.count()).where(
        evidence.c.entry_id == entry_id, evidence.c.live_at > now - flood.window_s
    )
    if (count := connection.execute(recent).scalar_one()) >= flood.videos:
        jobs.schedule(connection, entries.c.entry_id == entry_id, state=ENTRY_STATE_HELD)
        audit.add(connection, SYSTEM, "entry.hold", entry_id, matches=str(count))
