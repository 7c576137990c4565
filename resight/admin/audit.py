"""Reads the audit, by the page or as an export."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from resight import paging
from resight.errors import RequestError
from resight.spreadsheets import csv_lines
from resight.storage.catalog import Catalog, audit
from resight.v1.audit_pb2 import AuditRecord

COLUMNS = ("sequence", "at", "actor", "act", "subject", "details")
_VIDEO_NOUNS = ("video", "verdict", "hold", "matches")


class AuditPage(NamedTuple):
    records: Sequence[AuditRecord]
    next_page_token: str


class Audit:
    """Lists the audit's records. An empty subject or actor stands for any.

    A subject also finds a dismissal by its other video, and an entry by its name or external id. A `video_id`
    finds a video's history, and no bank, entry or token of the same name.
    """

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    def page(
        self,
        *,
        subject: str = "",
        video_id: str = "",
        actor: str = "",
        oldest_first: bool = False,
        page_size: int = 0,
        page_token: str = "",
    ) -> AuditPage:
        if "\0" in subject + video_id + actor:
            raise RequestError("no subject or actor holds a NUL")
        if subject and video_id:
            raise RequestError("give a subject or a video, and not both")
        size = paging.size_of(page_size)
        [after] = paging.read_token(page_token, int) if page_token else [None]
        if after is not None and not 0 <= after < 2**63:
            raise paging.unknown_token()
        found = audit.read(
            self._catalog,
            subject=subject or video_id,
            actor=actor,
            nouns=_VIDEO_NOUNS if video_id else (),
            oldest_first=oldest_first,
            after=after,
            limit=size + 1,
        )
        return AuditPage(*paging.with_token(found, size, lambda last: [last.sequence]))

    def records(
        self, *, subject: str = "", video_id: str = "", actor: str = "", oldest_first: bool = True
    ) -> Iterator[AuditRecord]:
        """Yield every matching record, reading a page at a time."""
        return paging.every(
            lambda token, size: self.page(
                subject=subject,
                video_id=video_id,
                actor=actor,
                oldest_first=oldest_first,
                page_size=size,
                page_token=token,
            )
        )


def as_csv(records: Iterable[AuditRecord]) -> Iterator[str]:
    """Yield the headings, then a row at a time. Write them as UTF-8, with their line ends as they are."""
    return csv_lines(COLUMNS, map(_cells, records))


def _cells(record: AuditRecord) -> list[str]:
    details = json.dumps(dict(record.details), ensure_ascii=False, sort_keys=True)
    return [str(record.sequence), record.at.ToJsonString(), record.actor, record.act, record.subject, details]
