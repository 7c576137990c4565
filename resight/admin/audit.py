"""Reads the audit, by the page or as an export."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from resight import paging
from resight.errors import RequestError
from resight.json_form import as_json
from resight.storage.catalog import Catalog, audit
from resight.v1.audit_pb2 import AuditRecord

COLUMNS = ("sequence", "at", "actor", "act", "subject", "details")
_VIDEO_NOUNS = ("video", "verdict", "hold", "matches")
_FORMULA_START = re.compile(r'(?:^|[;\t\r\n])(?=[\s"]*[-=+@\uff0d\uff1d\uff0b\uff20])')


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
            raise RequestError("page_token is not one that this call gave out")
        found = audit.read(
            self._catalog,
            subject=subject or video_id,
            actor=actor,
            nouns=_VIDEO_NOUNS if video_id else (),
            oldest_first=oldest_first,
            after=after,
            limit=size + 1,
        )
        records = paging.fitting(found[:size])
        return AuditPage(
            records, paging.write_token(records[-1].sequence) if len(records) < len(found) else ""
        )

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


def as_json_lines(records: Iterable[AuditRecord]) -> Iterator[str]:
    return (as_json(record) + "\n" for record in records)


def as_csv(records: Iterable[AuditRecord]) -> Iterator[str]:
    """Yield the headings, then a row at a time. Write them as UTF-8, with their line ends as they are."""
    yield "\N{BYTE ORDER MARK}" + ",".join(COLUMNS) + "\r\n"  # without which Excel guesses the encoding
    for record in records:
        details = json.dumps(dict(record.details), ensure_ascii=False, sort_keys=True)
        texts = map(_escape_formulas, (record.actor, record.act, record.subject, details))
        row = io.StringIO()
        csv.writer(row, quoting=csv.QUOTE_ALL).writerow([record.sequence, record.at.ToJsonString(), *texts])
        yield row.getvalue()


def _escape_formulas(cell: str) -> str:
    """Put an apostrophe before whatever a spreadsheet could take for the start of a formula.

    That is so after a semicolon, a tab or a line's end too, where some locales begin a new cell.
    """
    return _FORMULA_START.sub(r"\g<0>'", cell)
