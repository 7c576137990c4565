"""Records what entries have matched, and suspends one that floods. A caller that writes locks the video."""

import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Connection, Row, func, select

from resight.moderation import policy
from resight.moderation.banks import jobs
from resight.moderation.policy import Exemptions
from resight.settings.moderation import FloodSettings
from resight.storage.catalog import audit
from resight.storage.catalog.database import Catalog, insert_new
from resight.storage.catalog.moderation_schema import IS_MATCHING, banks, entries, evidence, exemptions
from resight.v1.moderation_pb2 import ACTION_ALLOW, ENTRY_STATE_HELD, Evidence

_IN_BANKS = entries.join(banks, banks.c.name == entries.c.bank)
_WITH_ENTRIES = (
    select(evidence.c.found, evidence.c.while_held, entries, banks.c.action, banks.c.trial)
    .select_from(evidence.join(_IN_BANKS, entries.c.entry_id == evidence.c.entry_id))
    .where(IS_MATCHING)
)
_MAY_FLOOD = (
    (entries.c.state != ENTRY_STATE_HELD)
    & ~entries.c.confirmed
    & ~banks.c.trial
    & (banks.c.action != ACTION_ALLOW)
)


@dataclass(frozen=True, slots=True)
class Findings:
    """The result of checking one video against the banks."""

    evidence: Sequence[Evidence] = ()
    exemptions: Exemptions = field(default_factory=dict)
    flood: FloodSettings | None = None
    """The limits on a flood are given for an upload, and not when looking back."""


def record(connection: Connection, video_id: str, findings: Findings) -> None:
    """Keep the strongest evidence of each entry, unless the entry has since been disabled or removed."""
    shown = [
        {"allowed_id": allowed_id, "entry_id": entry_id, "found": found.SerializeToString()}
        for (allowed_id, entry_id), found in sorted(findings.exemptions.items())
    ]
    if shown:
        connection.execute(insert_new(connection, exemptions), shown)
    if not (by_entry := {each.entry_id: each for each in sorted(findings.evidence, key=policy.strength)}):
        return
    entry_ids = jobs.lock_entries(connection, entries.c.entry_id.in_(by_entry) & IS_MATCHING)
    suspended = _suspend_floods(connection, entry_ids, findings.flood) if findings.flood else set()
    of_video = evidence.c.video_id == video_id
    stored = {row.entry_id: row.found for row in connection.execute(select(evidence).where(of_video))}
    for entry_id in entry_ids:
        found = by_entry[entry_id]
        if entry_id not in stored:
            row = {"entry_id": entry_id, "video_id": video_id, "found": found.SerializeToString()}
            when = {"live_at": time.time() if findings.flood else None, "while_held": entry_id in suspended}
            connection.execute(evidence.insert(), row | when)
        elif policy.strength(found) > policy.strength(Evidence.FromString(stored[entry_id])):
            this = evidence.update().where(of_video, evidence.c.entry_id == entry_id)
            connection.execute(this.values(found=found.SerializeToString()))


def read(connection: Connection, video_id: str) -> list[Evidence]:
    """Return a video's evidence, with what its entries and their banks now say."""
    return list(map(_message, connection.execute(_WITH_ENTRIES.where(evidence.c.video_id == video_id))))


def read_exemptions(
    connection: Connection, allowed_ids: Collection[str], entry_ids: Collection[str]
) -> Exemptions:
    if not (allowed_ids and entry_ids):
        return {}
    query = select(exemptions).where(
        exemptions.c.allowed_id.in_(allowed_ids), exemptions.c.entry_id.in_(entry_ids)
    )
    return {
        (row.allowed_id, row.entry_id): Evidence.FromString(row.found) for row in connection.execute(query)
    }


def videos_of(catalog: Catalog, entry_id: str, after: str = "", limit: int | None = None) -> list[str]:
    """List the videos that an entry has matched, in order of id."""
    query = select(evidence.c.video_id).where(evidence.c.entry_id == entry_id, evidence.c.video_id > after)
    with catalog.reading() as connection:
        return list(connection.scalars(query.order_by(evidence.c.video_id).limit(limit)))


def drop_unless_matching(connection: Connection, entry_id: str, video_ids: Collection[str]) -> None:
    if not jobs.lock_entries(connection, (entries.c.entry_id == entry_id) & IS_MATCHING):
        connection.execute(
            evidence.delete().where(evidence.c.entry_id == entry_id, evidence.c.video_id.in_(video_ids))
        )


def forget(connection: Connection, video_id: str, **which: str) -> None:
    connection.execute(evidence.delete().filter_by(video_id=video_id, **which))


def _message(row: Row[Any]) -> Evidence:
    found, is_suspended = Evidence.FromString(row.found), row.state == ENTRY_STATE_HELD
    policy.set_action(
        found, row.action, entry_is_suspended=is_suspended, found_while_suspended=row.while_held
    )
    found.bank, found.trial = row.bank, row.trial
    found.entry_name, found.reason, found.external_id = row.name, row.reason, row.external_id
    return found


def _suspend_floods(connection: Connection, entry_ids: Collection[str], flood: FloodSettings) -> set[str]:
    """Suspend those of some entries that have matched a flood, and return all that are suspended."""
    these = select(entries.c.entry_id).select_from(_IN_BANKS).where(entries.c.entry_id.in_(entry_ids))
    recent = select(func.count()).where(evidence.c.live_at > time.time() - flood.window_s)
    for entry_id in connection.scalars(these.where(_MAY_FLOOD)).all():
        count = connection.execute(recent.where(evidence.c.entry_id == entry_id)).scalar_one()
        if count >= flood.videos:
            jobs.schedule(connection, entries.c.entry_id == entry_id, state=ENTRY_STATE_HELD)
            jobs.audit_entries(connection, audit.SYSTEM, "entry.hold", [entry_id], matches=str(count))
    return set(connection.scalars(these.where(entries.c.state == ENTRY_STATE_HELD)))
