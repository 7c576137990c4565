"""Stores the entries of banks and their contents, and looks them up."""

import hashlib
import json
import time
from collections import defaultdict
from collections.abc import Collection, Iterable
from itertools import compress
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, exists, func, or_, select, tuple_

from resight.moderation.banks import bank_records, jobs
from resight.moderation.banks.jobs import EntryJob
from resight.moderation.texts import Order
from resight.storage.catalog import audit, moderation_schema
from resight.storage.catalog.database import IDS, Catalog, insert_new, rows_for
from resight.storage.catalog.examples_schema import examples
from resight.storage.catalog.moderation_schema import (
    HAS_BLOBS,
    IS_MATCHING,
    entries,
    entry_contents,
    evidence,
    exemptions,
)
from resight.storage.catalog.schema import damaged_entries
from resight.storage.messages import timestamp
from resight.v1.moderation_pb2 import (
    ENTRY_STATE_DISABLED,
    ENTRY_STATE_HELD,
    ENTRY_STATE_REMOVED,
    KIND_OBJECT,
    Entry,
    Kind,
    Progress,
)
from resight.v1.stored_pb2 import EntryContents

Position = tuple[str | float, str]
"""An entry's position in an order is the value that it is sorted by, and its id."""

_IN_USE = entries.c.state.in_(moderation_schema.MATCHING)
"""Unlike `IS_MATCHING`, this is worded to fit the index of states."""
_EACH_KIND_IN_USE = select(*(exists().where(_IN_USE, entries.c.kind == kind) for kind in Kind.values()))
_GIVEN_FIELDS = (
    "entry_id",
    "bank",
    "kind",
    "name",
    "reason",
    "external_id",
    "confirmed",
    "duration_s",
    "label",
)
_MATCHES = select(func.count()).where(evidence.c.entry_id == entries.c.entry_id).scalar_subquery()
_DAMAGED = select(damaged_entries).where(damaged_entries.c.entry_id == entries.c.entry_id).exists()
_DECIDED = select(func.count()).where(
    examples.c.entry_id == entries.c.entry_id, examples.c.video_id.is_not(None)
)
_ENTRIES = select(
    entries,
    _MATCHES.label("matches"),
    _DAMAGED.label("damaged"),
    _DECIDED.where(examples.c.positive).scalar_subquery().label("blocked"),
    _DECIDED.where(~examples.c.positive).scalar_subquery().label("allowed"),
).order_by(entries.c.entry_id)
_IS_DAMAGED = select(damaged_entries).where(damaged_entries.c.entry_id == entry_contents.c.entry_id).exists()
_CONTENTS = select(entry_contents).where(entry_contents.c.entry_id.in_(IDS), ~_IS_DAMAGED)
_MATCHING_CONTENTS = _CONTENTS.join(entries, entries.c.entry_id == entry_contents.c.entry_id).where(
    IS_MATCHING
)


def add(catalog: Catalog, actor: str, entry: Entry, contents: EntryContents, reused: bool = False) -> bool:
    """Add an entry, or enable it and take in what is said of it anew. `reused` contents are its stored ones.

    Return False if its bank has gone, or a removal has taken its blobs or is about to.
    """
    now = time.time()
    row = {name: getattr(entry, name) for name in _GIVEN_FIELDS} | {
        "state": ENTRY_STATE_DISABLED,
        "added_by": actor,
        "added_at": now,
        "sha256": contents.media.sha256,
        "changes": 0,
        "must_look_back": False,
        "progress": 0,
    }
    this = entries.c.entry_id == entry.entry_id
    with catalog.writing() as connection:
        if not bank_records.keep(connection, entry.bank):
            return False
        state = connection.scalar(select(entries.c.state).where(this).with_for_update())
        if state == ENTRY_STATE_REMOVED or (reused and state is None):
            return False
        connection.execute(insert_new(connection, entries), row)
        stored = {"entry_id": entry.entry_id, "features": contents.SerializeToString()}
        connection.execute(insert_new(connection, entry_contents), stored)
        changed = jobs.enable_entries(connection, this)
        if entry.reason:
            changed += jobs.schedule(
                connection, this & (entries.c.reason != entry.reason), reason=entry.reason
            )
        if entry.confirmed:
            changed += jobs.confirm_entries(connection, this)
        if changed:
            said = {name: getattr(entry, name) for name in ("name", "reason", "external_id")}
            said["confirmed"] = str(entry.confirmed).lower()
            audit.add(connection, actor, "entry.add", entry.entry_id, bank=entry.bank, **said)
        return True


def erase(catalog: Catalog, job: EntryJob) -> None:
    """Delete an entry's rows, which is the last step of its removal."""
    with catalog.writing() as connection:
        erase_rows(connection, [job.entry_id])


def erase_rows(connection: Connection, entry_ids: Collection[str]) -> None:
    """Delete those of some entries that are marked as removed."""
    from resight.moderation.hash_lists import batches  # it loads numpy, which a lookup must not wait for

    is_removed = entries.c.state + 0 == ENTRY_STATE_REMOVED  # the sum keeps SQLite off the index of states
    removed = jobs.lock_entries(connection, entries.c.entry_id.in_(entry_ids) & is_removed)
    batches.drop(connection, removed)
    connection.execute(entries.delete().where(entries.c.entry_id.in_(removed)))
    connection.execute(entry_contents.delete().where(entry_contents.c.entry_id.in_(removed)))
    connection.execute(examples.delete().where(examples.c.entry_id.in_(removed)))
    either = exemptions.c.allowed_id.in_(removed) | exemptions.c.entry_id.in_(removed)
    connection.execute(exemptions.delete().where(either))


def id_for(bank: str, external_id: str, content: bytes) -> str:
    parts = json.dumps([bank, external_id, hashlib.sha256(content).hexdigest()])
    return hashlib.sha256(parts.encode()).hexdigest()[:24]


def by_id(catalog: Catalog, entry_id: str) -> Entry | None:
    return next(iter(_read(catalog, entries.c.entry_id == entry_id, limit=1)), None)


def page(
    catalog: Catalog, bank: str, order: Order, containing: str, after: Position | None, limit: int
) -> list[tuple[Position, Entry]]:
    """Return the entries that follow a position, each with its own position."""
    key = {"id": entries.c.entry_id, "name": entries.c.name, "newest": entries.c.added_at}[order]
    query = _ENTRIES.add_columns(key.label("key")).where(entries.c.bank == bank).order_by(None).limit(limit)
    if containing:
        texts = (
            text.icontains(containing, autoescape=True) for text in (entries.c.name, entries.c.external_id)
        )
        query = query.where(or_(*texts, entries.c.entry_id == containing))
    position = tuple_(key, entries.c.entry_id)
    if order == "newest":
        query = (query.where(position < after) if after else query).order_by(
            key.desc(), entries.c.entry_id.desc()
        )
    else:
        query = (query.where(position > after) if after else query).order_by(key, entries.c.entry_id)
    with catalog.reading() as connection:
        return [((row.key, row.entry_id), _message(row)) for row in connection.execute(query)]


def suspended(catalog: Catalog, limit: int, bank: str = "") -> list[Entry]:
    is_suspended = entries.c.state == ENTRY_STATE_HELD
    return _read(catalog, is_suspended & (entries.c.bank == bank) if bank else is_suspended, limit=limit)


def count_suspended(catalog: Catalog) -> int:
    with catalog.reading() as connection:
        return connection.execute(
            select(func.count()).where(entries.c.state == ENTRY_STATE_HELD)
        ).scalar_one()


def known_as(catalog: Catalog, bank: str, field: str, texts: Iterable[str]) -> dict[str, list[str]]:
    """Map each of some texts to the entries of a bank that have it in that field, if any do."""
    column, found = entries.c[field], defaultdict(list)
    query = select(column.label("text"), entries.c.entry_id).where(entries.c.bank == bank, column.in_(IDS))
    for text, entry_id in rows_for(catalog, query, texts):
        found[text].append(entry_id)
    return dict(found)


def all_ids(catalog: Catalog) -> list[str]:
    """List the entries in any state, except hashes, which have no blobs or points."""
    return _ids(catalog, HAS_BLOBS)


def of_kind(catalog: Catalog, kind: Kind.ValueType) -> list[str]:
    """List the entries of a kind that are being matched."""
    return _ids(catalog, _IN_USE & (entries.c.kind == kind))


def kinds_in_use(catalog: Catalog) -> set[Kind.ValueType]:
    """Return the kinds of which an entry is being matched."""
    with catalog.reading() as connection:
        return set(compress(Kind.values(), connection.execute(_EACH_KIND_IN_USE).one()))


def oldest_of_kind(catalog: Catalog, kind: Kind.ValueType, limit: int) -> list[str]:
    """List the oldest entries of a kind in any state, so that enabling one takes no other's place."""
    query = select(entries.c.entry_id).where(entries.c.kind == kind)
    with catalog.reading() as connection:
        return list(connection.scalars(query.order_by(entries.c.added_at, entries.c.entry_id).limit(limit)))


def matching_after(catalog: Catalog, after: str, limit: int) -> list[tuple[str, Kind.ValueType]]:
    """List the ids and kinds of the next entries, of any bank, that are being matched or are objects."""
    query = select(entries.c.entry_id, entries.c.kind).where(entries.c.entry_id > after)
    query = query.where(HAS_BLOBS, IS_MATCHING | (entries.c.kind == KIND_OBJECT))
    with catalog.reading() as connection:
        return [
            (row.entry_id, row.kind)
            for row in connection.execute(query.order_by(entries.c.entry_id).limit(limit))
        ]


def with_bytes(catalog: Catalog, sha256: str) -> list[str]:
    return _ids(catalog, (entries.c.sha256 == sha256) & IS_MATCHING)


def contents_of(catalog: Catalog, entry_id: str) -> EntryContents | None:
    """Return an entry's contents in whatever state it is, or None while one of its blobs is damaged."""
    return next(
        (EntryContents.FromString(row.features) for row in rows_for(catalog, _CONTENTS, [entry_id])), None
    )


def matching_contents(catalog: Catalog, entry_ids: Iterable[str]) -> dict[str, EntryContents]:
    """Return the contents of those of some entries that are being matched, and are not damaged."""
    rows = rows_for(catalog, _MATCHING_CONTENTS, entry_ids)
    return {row.entry_id: EntryContents.FromString(row.features) for row in rows}


def set_contents(catalog: Catalog, entry_id: str, contents: EntryContents) -> None:
    this = entry_contents.update().where(entry_contents.c.entry_id == entry_id)
    with catalog.writing() as connection:
        connection.execute(this.values(features=contents.SerializeToString()))
        jobs.schedule(connection, (entries.c.entry_id == entry_id) & IS_MATCHING, must_look_back=True)


def _ids(catalog: Catalog, which: ColumnElement[bool]) -> list[str]:
    with catalog.reading() as connection:
        return list(connection.scalars(select(entries.c.entry_id).where(which)))


def _read(catalog: Catalog, *conditions: ColumnElement[bool], limit: int) -> list[Entry]:
    with catalog.reading() as connection:
        return list(map(_message, connection.execute(_ENTRIES.where(*conditions).limit(limit))))


def _message(row: Row[Any]) -> Entry:
    return Entry(
        **{name: getattr(row, name) for name in (*_GIVEN_FIELDS, "state", "added_by", "matches", "damaged")},
        added_at=timestamp(row.added_at),
        blocked=row.blocked,
        allowed=row.allowed,
        precision=row.blocked / decided if (decided := row.blocked + row.allowed) else None,
        progress=None
        if row.due_at is None
        else Progress(share=row.progress, running=row.due_at > time.time()),
    )
