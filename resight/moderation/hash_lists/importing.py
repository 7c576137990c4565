"""Brings a bank's entries into line with a list, changing only those that differ."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from typing import Any

from sqlalchemy import Connection, Row, bindparam, select

from resight.errors import ConflictError, RequestError
from resight.moderation.banks import bank_records, jobs
from resight.moderation.banks.entries import erase_rows, id_for
from resight.moderation.hash_lists import batches
from resight.moderation.hash_lists.hashes import LABELS, VPDQ_FRAME, Line, frames_of
from resight.moderation.texts import MAX_NOTE, Label
from resight.storage.catalog.database import AT_ONCE, IDS, Catalog, take_lock
from resight.storage.catalog.moderation_schema import entries, entry_contents, evidence
from resight.v1.hash_list_pb2 import (
    HASH_TYPE_PDQ,
    HASH_TYPE_SHA256,
    HASH_TYPE_UNSPECIFIED,
    HASH_TYPE_VPDQ,
    BadLine,
    HashImport,
    StoredHash,
)
from resight.v1.moderation_pb2 import ENTRY_STATE_ENABLED, ENTRY_STATE_REMOVED, KIND_HASH
from resight.v1.stored_pb2 import EntryContents
from resight.video.pdq import MIN_QUALITY

MAX_BAD_LINES = 1000
IMPORT_LOCK = int.from_bytes(b"hashes")
"""PostgreSQL's advisory lock of this key is held while a batch is written."""
MIN_BALANCED = 0.25
"""Nearly every PDQ hash has exactly half of its bits set, and one SHA-256 digest in twenty."""

_Row = Row[*tuple[Any, ...]]
_STORED = select(entries.c.entry_id, entries.c.state, entries.c.reason, entries.c.name, entries.c.confirmed)
_STORED = _STORED.where(entries.c.entry_id.in_(IDS))


def gather(bank: str, read: Iterable[Line | BadLine], label: Label, report: HashImport) -> dict[str, Line]:
    """Return the lines to bank, by their entries' ids, and report the others."""
    lines: dict[str, Line] = {}
    for line in read:
        if isinstance(line, BadLine):
            report.bad_line_count += 1
            if len(report.bad_lines) < MAX_BAD_LINES:
                report.bad_lines.append(line)
        elif not _keep_usable(line):
            report.set_aside += 1
        else:
            line.external_id, line.reason = line.external_id or label.external_id, line.reason or label.reason
            first = lines.setdefault(id_for(bank, line.external_id, b"hash " + line.value), line)
            if line.reason not in first.reason:
                first.reason = "; ".join(filter(None, [first.reason, line.reason]))[:MAX_NOTE]
    if not (lines or report.set_aside):
        cause = next((f": line {each.line}: {each.cause}" for each in report.bad_lines), "")
        raise RequestError(f"the list holds no hash that can be read{cause}")
    _name_types([line for line in lines.values() if line.type == HASH_TYPE_UNSPECIFIED])
    return lines


def store(
    catalog: Catalog,
    actor: str,
    bank: str,
    lines: Mapping[str, Line],
    confirmed: bool,
    report: HashImport,
    progress: Callable[[float], None],
) -> None:
    """Write each batch in a transaction of its own, so that uploads are judged meanwhile."""
    for done, entry_ids in _in_batches(lines):
        progress(done / len(lines))
        with catalog.writing() as connection:
            take_lock(connection, IMPORT_LOCK)
            if not bank_records.keep(connection, bank):
                raise ConflictError(f"the bank {bank} was removed meanwhile")
            stored = {row.entry_id: row for row in connection.execute(_STORED, {"ids": entry_ids})}
            removed = [key for key, row in stored.items() if row.state == ENTRY_STATE_REMOVED]
            _clear_away(connection, removed)
            for key in removed:
                del stored[key]
            changed = {key: lines[key] for key, row in stored.items() if _differs(lines[key], row, confirmed)}
            new = {key: lines[key] for key in entry_ids if key not in stored}
            if changed:
                _update(connection, changed, stored, confirmed)
            if new:
                _insert(connection, actor, bank, new, confirmed)
        report.added += len(new)
        report.updated += len(changed)
        report.unchanged += len(stored) - len(changed)


def others_in(catalog: Catalog, bank: str, listed: Set[str]) -> list[str]:
    """Return the ids of a bank's hashes that are not among some."""
    query = select(entries.c.entry_id).where(entries.c.bank == bank, entries.c.kind == KIND_HASH)
    with catalog.reading() as connection:
        return [entry_id for entry_id in connection.scalars(query) if entry_id not in listed]


def _keep_usable(line: Line) -> bool:
    """Take the frames of low quality out of a video, and say whether anything is left to match."""
    if line.type == HASH_TYPE_VPDQ:
        frames = frames_of(line.value)
        line.value = frames[frames["quality"] >= MIN_QUALITY].tobytes()
    return bool(line.value) and not line.is_harmless and (line.quality is None or line.quality >= MIN_QUALITY)


def _name_types(lines: list[Line]) -> None:
    """Tell PDQ from SHA-256 where a list does not. That only labels them: either is matched as both."""
    balanced = [int.from_bytes(line.value).bit_count() == 128 for line in lines]
    has_pdq = sum(balanced) > MIN_BALANCED * len(lines)
    for line, is_balanced in zip(lines, balanced, strict=True):
        line.type = HASH_TYPE_PDQ if has_pdq and is_balanced else HASH_TYPE_SHA256


def _in_batches(lines: Mapping[str, Line]) -> Iterator[tuple[int, list[str]]]:
    """Yield ids in order, in which the catalog writes them fastest, each batch after the count before it."""
    entry_ids, start, hashes = sorted(lines), 0, 0
    for end, entry_id in enumerate(entry_ids, 1):
        hashes += max(1, len(lines[entry_id].value) // VPDQ_FRAME.itemsize)
        if hashes >= AT_ONCE or end == len(entry_ids):
            yield start, entry_ids[start:end]
            start, hashes = end, 0


def _clear_away(connection: Connection, removed: list[str]) -> None:
    """Finish the removal of entries that are listed anew."""
    if removed:
        if connection.execute(select(evidence.c.entry_id).where(evidence.c.entry_id.in_(removed))).first():
            raise ConflictError("some of these hashes are still being removed: import the list again")
        erase_rows(connection, removed)


def _differs(line: Line, row: _Row, confirmed: bool) -> bool:
    """What a line leaves empty stays as it is, and so does an entry that someone has disabled."""
    is_vouched_for = confirmed and not row.confirmed
    return line.reason not in ("", row.reason) or line.name not in ("", row.name) or is_vouched_for


def _update(
    connection: Connection, lines: Mapping[str, Line], stored: Mapping[str, _Row], confirmed: bool
) -> None:
    these = entries.c.entry_id.in_(lines)
    jobs.schedule(connection, these)
    if confirmed:
        jobs.confirm_entries(connection, these)
        connection.execute(entries.update().where(these).values(confirmed=True))
    said = [
        {"key": key, "reason": line.reason or stored[key].reason, "name": line.name or stored[key].name}
        for key, line in lines.items()
    ]
    connection.execute(entries.update().where(entries.c.entry_id == bindparam("key")), said)


def _insert(
    connection: Connection, actor: str, bank: str, lines: Mapping[str, Line], confirmed: bool
) -> None:
    batch_id = batches.new_id()
    shared = {"bank": bank, "kind": KIND_HASH, "state": ENTRY_STATE_ENABLED, "confirmed": confirmed}
    shared |= {"added_by": actor, "added_at": time.time(), "sha256": ""}
    shared |= {"changes": 0, "must_look_back": False, "progress": 0}
    rows, stored = [], {}
    for key, line in lines.items():
        duration_s = float(frames_of(line.value)["time_s"][-1]) if line.type == HASH_TYPE_VPDQ else 0
        said = {"name": line.name or line.value[:32].hex(), "reason": line.reason, "label": LABELS[line.type]}
        rows.append(
            shared | said | {"entry_id": key, "external_id": line.external_id, "duration_s": duration_s}
        )
        stored[key] = StoredHash(
            type=line.type, value=line.value, quality=line.quality or 0, batch_id=batch_id
        )
    connection.execute(entries.insert(), rows)
    connection.execute(
        entry_contents.insert(),
        [
            {"entry_id": key, "features": EntryContents(hash=each).SerializeToString()}
            for key, each in stored.items()
        ],
    )
    batches.add(connection, batch_id, stored)
