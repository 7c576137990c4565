"""Reads the manifests of `resight submit`: an event a line as JSON, or a table of events as CSV."""

import csv
import json
import logging
import re
from collections.abc import Collection, Iterator, Mapping
from difflib import get_close_matches
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any, TextIO

from resight.consumers.kafka.upload_events import plain_name
from resight.errors import EventError, ResightError
from resight.identifiers import as_text
from resight.spreadsheets import DELIMITERS
from resight.storage import files
from resight.submissions.sources import FoundRequest, found_in
from resight.v1.upload_pb2 import Upload

logger = logging.getLogger(__name__)

MAX_TITLE_LINES = 20
"""So many lines may stand above a table's headings, such as a title or a spreadsheet's `sep=;`."""

_FIELDS = {plain_name(field.name): field.name for field in Upload.DESCRIPTOR.fields}
_OTHER_NAMES = {
    "visibility": r"priva|public$|visib|hidden|unlisted",
    "delete": r"^(is|to)?(delet|remov|eras)ed?$",
    "uri": r"^(url|path|file|filename)$",
}
"""People use these other names for the fields whose loss does most harm."""
_SPREADSHEET_ERRORS = (
    "#N/A",
    "#REF!",
    "#VALUE!",
    "#NAME?",
    "#DIV/0!",
    "#NUM!",
    "#NULL!",
    "#SPILL!",
    "#ERROR!",
)
_PRIVATE_WORDS = ("private", "unlisted")

Row = Mapping[str, Any] | EventError


def from_manifest(path: Path, id_prefix: str, ignored: Collection[str] = ()) -> Iterator[FoundRequest]:
    """Yield each line's request or refusal. A fault of the whole file raises ResightError."""
    columns = _Columns(path, ignored)
    try:
        with path.open(encoding="utf-8-sig", newline="") as text:
            is_table = path.suffix.lower() in (".csv", ".tsv")
            for line, row in _csv_rows(path, text, columns) if is_table else _json_rows(text):
                origin = f"{path}, line {line}"
                if not isinstance(row, EventError):
                    row = columns.known_in(row)
                found = FoundRequest(origin, row) if isinstance(row, EventError) else found_in(origin, row)
                yield _resolved(found, path.parent, as_text(id_prefix))
    except UnicodeError as error:
        raise ResightError(f"the manifest {path} is not UTF-8 text: save it as UTF-8 ({error})") from error
    except OSError as error:
        raise ResightError(f"cannot read the manifest {path}: {error.strerror}") from error


class _Columns:
    """Refuses an unknown column that may have been meant as a field, and reports each other one once."""

    def __init__(self, path: Path, ignored: Collection[str]) -> None:
        self._path = path
        self._ignored = set(map(plain_name, ignored))
        self._reported: set[str] = set()
        self._last_good: tuple[str, ...] = ()

    def fault_in(self, names: Collection[str]) -> str | None:
        if tuple(names) == self._last_good:
            return None
        plain = list(map(plain_name, names))
        absent = [field for name, field in _FIELDS.items() if name not in plain]
        for name, spelt in zip(names, plain, strict=True):
            if spelt in _FIELDS and plain.count(spelt) > 1:
                return f"{_FIELDS[spelt]} is given twice"
            if spelt in _FIELDS or spelt in self._ignored or not spelt:
                continue
            if meant := _field_meant(spelt, absent):
                return _advice(name, meant)
            if spelt not in self._reported:
                self._reported.add(spelt)
                logger.warning(
                    "%s: the column %.60r is no field of an event, and is ignored.", self._path, name
                )
        self._last_good = tuple(names)
        return None

    def known_in(self, row: Mapping[str, Any]) -> Row:
        """Return the row without its other columns, unless dropping one could change what it means."""
        if fault := self.fault_in(row):
            return EventError(fault)
        known = {name: value for name, value in row.items() if plain_name(name) in _FIELDS}
        if not any(plain_name(name) == "visibility" for name in known):
            for name, value in row.items():
                is_dropped = name not in known and plain_name(name) not in self._ignored
                if is_dropped and str(value).lower() in _PRIVATE_WORDS:
                    return EventError(_advice(name, "visibility"))
        return known


def _field_meant(name: str, absent: list[str]) -> str | None:
    by_other_name = (field for field in absent if re.search(_OTHER_NAMES.get(field, "$^"), name))
    misspelt = get_close_matches(name, map(plain_name, absent), cutoff=0.75)
    return next(by_other_name, None) or (_FIELDS[misspelt[0]] if misspelt else None)


def _advice(name: str, field: str) -> str:
    values = ", with the values public and private" if field == "visibility" else ""
    return f"the column {name!r:.60} is no field: call it {field}{values}, or name it in --ignore-column"


def _csv_rows(path: Path, text: TextIO, columns: _Columns) -> Iterator[tuple[int, Row]]:
    headings_line, delimiter, headings = _headings(path, text)
    if fault := columns.fault_in(headings):
        raise ResightError(f"{path}, line {headings_line}: {fault}")
    rows = csv.reader(text, delimiter=delimiter, skipinitialspace=True)
    line = headings_line + 1
    try:
        for row in rows:
            cells = [cell.strip() for cell in row]
            if any(cells) and cells != headings:
                yield line, _named(headings, cells)
            line = headings_line + rows.line_num + 1
    except csv.Error as error:
        raise ResightError(f"{path}, line {line}: a quote may not be closed: {error}") from error


def _headings(path: Path, text: TextIO) -> tuple[int, str, list[str]]:
    """Read up to the line that has a heading `video_id`. Return its number, its delimiter and its cells."""
    for number, line in enumerate(islice(text, MAX_TITLE_LINES + 1), 1):
        for delimiter in sorted(DELIMITERS, key=line.count, reverse=True):
            cells = next(
                csv.reader([line[: csv.field_size_limit()]], delimiter=delimiter, skipinitialspace=True)
            )
            if "videoid" in map(plain_name, cells):
                if number > 1:
                    logger.info(
                        "%s: the headings are on line %d, and what is above is ignored.", path, number
                    )
                return number, delimiter, [cell.strip() for cell in cells]
    raise ResightError(
        f"{path} has no heading video_id: begin it with a line of headings from {', '.join(_FIELDS.values())}"
    )


def _named(headings: list[str], cells: list[str]) -> Row:
    row = {}
    for heading, cell in zip_longest(headings, cells, fillvalue=""):
        if cell and not heading:
            return EventError(
                "a cell has no heading: name its column, or quote a cell that holds a delimiter"
            )
        if plain_name(heading) in _FIELDS and re.search(r"[\r\n]", cell):
            return EventError(f"its {heading} runs over several lines: close the quote")
        if plain_name(heading) in _FIELDS and re.fullmatch(r"\d([.,]\d+)?E\+\d+", cell):
            return EventError(
                f"a spreadsheet has rounded its {heading} to {cell}: format that column as text"
            )
        if plain_name(heading) in _FIELDS and cell in _SPREADSHEET_ERRORS:
            return EventError(f"its {heading} is {cell}, a spreadsheet's error: correct the formula")
        row[heading] = cell
    return row


def _json_rows(text: TextIO) -> Iterator[tuple[int, Row]]:
    for number, line in enumerate(text, 1):
        try:
            if line.strip():
                row = json.loads(line)
                yield number, row if isinstance(row, dict) else EventError("it is not a JSON object")
        except (ValueError, RecursionError) as error:
            yield number, EventError(f"it is not JSON, and the manifest is not named .csv: {error}")


def _resolved(found: FoundRequest, folder: Path, id_prefix: str) -> FoundRequest:
    """Put the prefix before the id, and take a path as starting from the manifest's folder."""
    request = found.request
    if isinstance(request, EventError):
        return found
    request.video_id = id_prefix + request.video_id
    if request.uri and "://" not in request.uri and not request.uri.startswith("file:"):
        request.uri = files.uri_of(folder / request.uri)
    is_local = request.uri.startswith("file:///")
    return FoundRequest(
        found.origin, request, (is_local and files.stamp_of(files.path_of(request.uri))) or ""
    )
