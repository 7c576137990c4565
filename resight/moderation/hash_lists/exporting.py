"""Writes a bank's entries as hashes: those that it imported, and those of its own pictures and videos."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from sqlalchemy import Row, select

from resight.moderation.hash_lists.hashes import SIGNAL_NAMES, VPDQ_FRAME, spelt
from resight.moderation.signals.frame_hashes import entry_hashes
from resight.spreadsheets import csv_lines
from resight.storage.catalog.moderation_schema import IS_MATCHING, entries, entry_contents
from resight.storage.stores import Stores
from resight.v1.hash_list_pb2 import (
    HASH_TYPE_MD5,
    HASH_TYPE_PDQ,
    HASH_TYPE_SHA256,
    HASH_TYPE_VPDQ,
    HashType,
    ListedHash,
)
from resight.v1.moderation_pb2 import KIND_COPY, KIND_HASH, KIND_SIGHTING
from resight.v1.stored_pb2 import EntryContents
from resight.video.pdq import MIN_QUALITY

HEADINGS = ("signal_type", "signal_str", "id", "reason", "name")
"""The first two are those of `threatexchange dataset --csv`."""
SECONDS_PER_HASH = 1.0
"""As python-threatexchange hashes a video."""

_ENTRIES = (
    select(entries, entry_contents.c.features)
    .join(entry_contents, entry_contents.c.entry_id == entries.c.entry_id)
    .where(IS_MATCHING, (entries.c.kind + 0).in_([KIND_HASH, KIND_COPY, KIND_SIGHTING]))
    .order_by(entries.c.entry_id)
)


def entries_after(stores: Stores, bank: str, after: str, limit: int) -> list[tuple[str, list[ListedHash]]]:
    """Return the ids and hashes of the next entries that are being matched."""
    query = _ENTRIES.where(entries.c.bank == bank, entries.c.entry_id > after).limit(limit)
    with stores.catalog.reading() as connection:
        rows = connection.execute(query).all()
    return [(row.entry_id, list(_listed(row, stores))) for row in rows]


def as_csv(listed: Iterable[ListedHash]) -> Iterator[str]:
    rows = ((SIGNAL_NAMES[each.type], each.hash, each.external_id, each.reason, each.name) for each in listed)
    return csv_lines(HEADINGS, rows)


def as_signals(listed: Iterable[ListedHash]) -> Iterator[str]:
    """Write the lines of `threatexchange hash`."""
    return (f"{SIGNAL_NAMES[each.type]} {each.hash}\n" for each in listed)


def as_plain(listed: Iterable[ListedHash]) -> Iterator[str]:
    return (f"{each.hash}\n" for each in listed)


WRITERS = {"csv": as_csv, "threatexchange": as_signals, "plain": as_plain}


def _listed(row: Row[Any], stores: Stores) -> Iterator[ListedHash]:
    for hash_type, value in _hashes(row, stores):
        if value:
            text = spelt(hash_type, value)
            name = "" if row.name == value[:32].hex() else row.name
            yield ListedHash(
                type=hash_type, hash=text, external_id=row.external_id, reason=row.reason, name=name
            )


def _hashes(row: Row[Any], stores: Stores) -> Iterator[tuple[HashType.ValueType, bytes]]:
    contents = EntryContents.FromString(row.features)
    if row.kind == KIND_HASH:
        yield contents.hash.type, contents.hash.value
        return
    views = entry_hashes(stores, row.kind, row.entry_id, contents)
    whole = views[~views["margins"].any(1) & (views["quality"] >= MIN_QUALITY)]
    if row.kind == KIND_SIGHTING:
        yield HASH_TYPE_PDQ, whole["hash"][:1].tobytes()
        return
    times_s = np.arange(0, contents.media.duration_s, SECONDS_PER_HASH)
    latest = np.searchsorted(whole["start_s"], times_s, "right") - 1
    is_shown = times_s < np.append(whole["end_s"], 0)[latest]
    frames, shown = np.zeros(is_shown.sum(), VPDQ_FRAME), whole[latest[is_shown]]
    frames["hash"], frames["quality"], frames["time_s"] = shown["hash"], shown["quality"], times_s[is_shown]
    yield HASH_TYPE_VPDQ, frames.tobytes()
    yield HASH_TYPE_MD5, bytes.fromhex(contents.media.md5)
    yield HASH_TYPE_SHA256, bytes.fromhex(contents.media.sha256)
