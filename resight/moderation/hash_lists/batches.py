"""Keeps imported hashes in batches, so that a million load at once and look back together.

Each hash is an entry like any other. A batch is a packed copy of some entries' hashes, and holds their one
job of looking back. It keeps those that are disabled: whoever finds a hash asks the catalog about its entry.
"""

import time
import uuid
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, func, select, tuple_

from resight.moderation.hash_lists.hashes import frames_of
from resight.storage.catalog.database import IDS, Catalog, rows_for
from resight.storage.catalog.hash_schema import hash_batches
from resight.storage.catalog.moderation_schema import entry_contents
from resight.v1.hash_list_pb2 import HASH_TYPE_VPDQ, StoredHash
from resight.v1.stored_pb2 import EntryContents

RECORD = np.dtype([("entry_id", "S24"), ("hash", "u1", 32), ("frame", "<u4")])
"""One hash of an entry. `frame` counts the frames of a vPDQ hash, and is 0 for any other."""

Jobs = Mapping[str, int]
"""The batches that a process has leased, each with its count of changes at that time."""

_ROW = hash_batches.c


def new_id() -> str:
    return uuid.uuid4().hex


def widened(digest: bytes) -> bytes:
    """An MD5 digest is written twice, so that one index finds hashes of every type."""
    return (digest * 2)[:32]


def records_of(stored: Mapping[str, StoredHash]) -> NDArray[np.void]:
    packed = bytearray()
    for entry_id, each in stored.items():
        if each.type == HASH_TYPE_VPDQ:
            frames = frames_of(each.value)
            own = np.zeros(len(frames), RECORD)
            own["entry_id"], own["hash"], own["frame"] = entry_id, frames["hash"], np.arange(len(frames))
            packed += own.tobytes()
        else:
            packed += entry_id.encode() + widened(each.value) + bytes(4)
    return np.frombuffer(packed, RECORD)


def add(connection: Connection, batch_id: str, stored: Mapping[str, StoredHash]) -> None:
    row = {"batch_id": batch_id, "records": records_of(stored).tobytes(), "changes": 0, "due_at": time.time()}
    connection.execute(hash_batches.insert(), row)


def all_ids(catalog: Catalog) -> set[str]:
    with catalog.reading() as connection:
        return set(connection.scalars(select(_ROW.batch_id)))


def read(catalog: Catalog, batch_ids: Iterable[str]) -> NDArray[np.void]:
    rows = rows_for(catalog, select(_ROW.records).where(_ROW.batch_id.in_(IDS)), batch_ids)
    return np.frombuffer(b"".join(row.records for row in rows), RECORD)


def records_with(catalog: Catalog, digests: Collection[bytes]) -> NDArray[np.void]:
    """Find some digests with no index, by reading each batch in turn."""
    wanted, found = np.array([widened(each) for each in digests], "S32"), [np.zeros(0, RECORD)]
    for batch_id in all_ids(catalog):
        records = read(catalog, [batch_id])
        found.append(records[np.isin(records["hash"].view("S32").ravel(), wanted)])
    return np.concatenate(found)


def look_back_again(connection: Connection, entry_ids: Collection[str]) -> None:
    """Give a job to the batches of some entries. A lease that is running stays."""
    for batch_id in sorted(_by_batch(connection, entry_ids)):
        again = {"changes": _ROW.changes + 1, "due_at": func.coalesce(_ROW.due_at, time.time())}
        connection.execute(hash_batches.update().filter_by(batch_id=batch_id).values(again))


def drop(connection: Connection, entry_ids: Collection[str]) -> None:
    """Take some entries out of their batches, before their contents are deleted."""
    for batch_id, own_ids in sorted(_by_batch(connection, entry_ids).items()):
        this = _ROW.batch_id == batch_id
        packed = connection.scalar(select(_ROW.records).where(this).with_for_update())
        records = np.frombuffer(packed or b"", RECORD)
        kept = records[~np.isin(records["entry_id"], np.array(own_ids, "S24"))]
        change = hash_batches.update().values(records=kept.tobytes()) if len(kept) else hash_batches.delete()
        connection.execute(change.where(this))


def count_jobs(catalog: Catalog) -> int:
    with catalog.reading() as connection:
        return connection.execute(select(func.count()).where(_ROW.due_at.is_not(None))).scalar_one()


def take(catalog: Catalog, lease_s: float, limit: int) -> Jobs:
    """Lease the batches that wait to look back."""
    now = time.time()
    free = select(_ROW.batch_id, _ROW.changes).where(_ROW.due_at <= now).order_by(_ROW.due_at).limit(limit)
    with catalog.reading() as connection:  # most calls find none, and need no write lock
        if connection.execute(free).first() is None:
            return {}
    with catalog.writing() as connection:
        jobs = {
            row.batch_id: row.changes for row in connection.execute(free.with_for_update(skip_locked=True))
        }
        connection.execute(hash_batches.update().where(_ROW.batch_id.in_(jobs)).values(due_at=now + lease_s))
        return jobs


def set_lease(catalog: Catalog, jobs: Jobs, lease_s: float, *, done: bool = False) -> None:
    """Renew a lease, or end it with one of no length. A job that is `done` goes, unless it has changed."""
    with catalog.writing() as connection:
        held = select(_ROW.batch_id).where(_ROW.batch_id.in_(jobs), _ROW.due_at.is_not(None))
        locked = connection.scalars(held.order_by(_ROW.batch_id).with_for_update()).all()
        these = hash_batches.update().where(_ROW.batch_id.in_(locked))
        connection.execute(these.values(due_at=time.time() + lease_s))
        if done:
            unchanged = tuple_(_ROW.batch_id, _ROW.changes).in_(list(jobs.items()))
            connection.execute(these.where(unchanged).values(due_at=None))


def _by_batch(connection: Connection, entry_ids: Collection[str]) -> dict[str, list[str]]:
    found = defaultdict(list)
    for row in connection.execute(select(entry_contents).where(entry_contents.c.entry_id.in_(entry_ids))):
        if batch_id := EntryContents.FromString(row.features).hash.batch_id:
            found[batch_id].append(row.entry_id)
    return found
