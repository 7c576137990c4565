"""Reads a list of hashes, in the forms that ThreatExchange's tools write and that people save."""

import csv
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from resight.errors import RequestError
from resight.moderation.hash_lists import fields as roles
from resight.moderation.hash_lists import hashes
from resight.moderation.hash_lists.fields import HARMLESS, HASH_LIKE, Fields
from resight.moderation.hash_lists.hashes import Line
from resight.moderation.texts import MAX_NAME, MAX_NOTE, checked_text
from resight.spreadsheets import DELIMITERS, unescape_formulas
from resight.v1.hash_list_pb2 import HASH_TYPE_PDQ, HASH_TYPE_UNSPECIFIED, BadLine

MAX_BYTES = 1 << 30
MAX_CELL_LINES = 100
"""A quote that is not closed within so many lines is taken for a slip, and costs no other line."""

_DELIMITER = re.compile(
    rf"""([{DELIMITERS}])[ "'=]*(?:0x|\w+:)?[0-9a-fA-F]{{32}}|[0-9a-fA-F]{{32}}[ "']*([{DELIMITERS}])"""
)
_BARE_VPDQ = re.compile(r'(\w+\s+)?\[\s*"\w')
_NOT_TEXT = re.compile("[\udc80-\udcff]")
_ARRAY_KEYS = ("data", "hashes", "items", "results", "value")
_UNKNOWN = ("", "-", "na", "n/a", "#n/a", "nan", "null", "none")
_Row = tuple[int, Fields]


@dataclass(frozen=True, slots=True)
class _Headings:
    line: int
    delimiter: str
    cells: list[str]
    roles: list[str]


def read_list(path: Path, name: str) -> Iterator[Line | BadLine]:
    """Yield each hash, and each line that cannot be read. A fault of the whole file raises RequestError.

    `name` is the file's, as its owner knows it. A file of one video's frames gives it to that video.
    """
    text = _text_of(path)
    document = _json_of(text)
    if document and _is_video(document):
        video = hashes.parse_vpdq(document)
        video.name = name
        yield video
        return
    rows = _json_rows(document) if document else _text_rows(re.split(r"\r\n?|\n", text))
    video, frames = Line(HASH_TYPE_UNSPECIFIED, b""), dict[str, bytes]()
    for number, fields in rows:
        try:
            said = dict(reversed(fields))
            if not said.keys() >= {"frame", "quality", "seconds"}:
                yield from _lines(fields, said)
                continue
            value = next((cell for role, cell in fields if roles.column_type(role) is not None), "")
            frame = hashes.parse_frame(value, said["quality"], said["seconds"])
            own = _described(Line(HASH_TYPE_UNSPECIFIED, b""), fields, said)
            # Another video begins where its id or name changes, or a frame's number comes again.
            if frames and (own != video or frames.get(said["frame"], frame) != frame):
                yield _whole_video(video, frames, name)
                frames = {}
            video, frames[said["frame"]] = own, frame
        except RequestError as error:
            yield BadLine(line=number, cause=str(error))
    if frames:
        yield _whole_video(video, frames, name)


def _whole_video(said: Line, frames: dict[str, bytes], name: str) -> Line:
    video = hashes.video_of(frames.values())
    video.external_id, video.reason, video.name = said.external_id, said.reason, said.name or name
    video.is_harmless = said.is_harmless
    return video


def _lines(fields: Fields, said: dict[str, str]) -> Iterator[Line]:
    """A row may hold several hashes of one file, each in a column of its own."""
    word = said.get("type", "")
    if hashes.type_named(kind := said.get("kind", "")) or hashes.is_other_type(kind):
        word = word or kind
    cells = [(own or word, cell) for role, cell in fields if (own := roles.column_type(role)) is not None]
    faults, has_quality = [], said.get("quality", "").lower() not in _UNKNOWN
    for own, cell in cells or [(word, "")]:
        try:
            if not (stated := hashes.type_named(own)) and own:
                raise hashes.not_read(own)
            line = hashes.parse_hash(cell, stated)
            if has_quality and line.type in (HASH_TYPE_PDQ, HASH_TYPE_UNSPECIFIED):
                line.type, line.quality = HASH_TYPE_PDQ, hashes.parse_quality(said["quality"])
            yield _described(line, fields, said)
        except RequestError as error:
            faults.append(error)
    if faults:
        raise faults[0]


def _described(line: Line, fields: Fields, said: dict[str, str]) -> Line:
    if "id" in said:
        line.external_id = _checked(said["id"], "the id", MAX_NAME)
    if "name" in said:
        line.name = _checked(said["name"][-MAX_NAME:], "the name", MAX_NAME)
    if "reason" in said:
        reason = "; ".join(cell for role, cell in fields if role == "reason")
        line.reason = _checked(reason[:MAX_NOTE], "the reason", MAX_NOTE)
        line.is_harmless = bool(HARMLESS.search(reason))
    return line


def _checked(cell: str, field: str, most: int) -> str:
    if _NOT_TEXT.search(cell):
        raise RequestError(f"{field} is not UTF-8 text: save the list as UTF-8")
    return checked_text(unescape_formulas(cell), field, most)


def _text_of(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1) if path.stat().st_size <= MAX_BYTES else None
    except OSError as error:
        raise RequestError(f"the list cannot be read: {error.strerror}") from error
    if data is None or len(data) > MAX_BYTES:
        raise RequestError(f"a list may have {MAX_BYTES:,} bytes at most: split it")
    if data.startswith(b"TMK1"):
        raise hashes.not_read("TMK")
    if b"\0" in data[:16]:
        raise RequestError("the list is not UTF-8 text: save it as UTF-8, or from a spreadsheet as CSV UTF-8")
    return data.decode("utf-8-sig", "surrogateescape")


def _json_of(text: str) -> list[object] | dict[str, object] | None:
    """Return the whole file as JSON, if it is one array or object."""
    with suppress(ValueError, RecursionError):
        if isinstance(document := json.loads(text), list | dict):
            return document
    return None


def _is_video(document: list[object] | dict[str, object]) -> bool:
    if isinstance(document, dict):
        return all(key.isdecimal() for key in document)
    return isinstance(document[0], str) and document[0].count(",") == 2


def _json_rows(document: list[object] | dict[str, object]) -> Iterator[_Row]:
    arrays = [document.get(key) for key in _ARRAY_KEYS] if isinstance(document, dict) else [document]
    return enumerate(map(_of_json, next((each for each in arrays if isinstance(each, list)), [document])), 1)


def _of_json(item: object) -> Fields:
    def cell(value: object) -> str:
        return value.strip() if isinstance(value, str) else "" if value is None else json.dumps(value)

    named = item if isinstance(item, dict) else {"hash": item}
    return roles.by_headings(list(map(roles.role_of, named)), map(cell, named.values()))


def _text_rows(lines: Sequence[str]) -> Iterator[_Row]:
    csv.field_size_limit(MAX_BYTES)  # one cell holds a whole video's hashes
    headings = _headings(lines)
    following, delimiter = (headings.line, headings.delimiter) if headings else (0, ",")
    while following < len(lines):
        place, following = following, following + 1
        text = lines[place].strip()
        if not text.strip(DELIMITERS + '" ') or _is_remark(text, headings):
            continue
        if headings:
            cells, following = _cells(lines, place, delimiter)
            if headings.roles[-1] == "reason":  # which may hold the delimiter, with no quotes
                last = len(headings.roles) - 1
                cells[last:] = [f"{delimiter} ".join(filter(None, cells[last:]))]
            if cells != headings.cells:
                yield place + 1, roles.by_headings(headings.roles, cells)
        elif text.startswith("{") and (item := _json_of(text)):
            yield place + 1, _of_json({"hash": item} if _is_video(item) else item)
        elif not _BARE_VPDQ.match(text) and (found := _DELIMITER.search(text)):
            cells, following = _cells(lines, place, found[1] or found[2])
            yield place + 1, roles.of_cells(cells)
        else:
            yield place + 1, roles.of_words(text)


def _is_remark(text: str, headings: _Headings | None) -> bool:
    """A line that begins with # is a comment, unless that begins an id such as #12."""
    if not text.startswith("#"):
        return text.startswith(("sep=", "```"))
    is_id_first = headings is None or roles.column_type(headings.roles[0]) is None
    found = _DELIMITER.search(text)
    return not (is_id_first and found and found[1]) or text.startswith("# ")


def _headings(lines: Sequence[str]) -> _Headings | None:
    """Choose among the lines above the first hash. Those above the headings are titles."""
    first = next((place for place, line in enumerate(lines) if HASH_LIKE.search(line)), len(lines))
    best, most = None, 0
    for place in range(min(first, MAX_CELL_LINES)):
        for delimiter in sorted(DELIMITERS, key="".join(lines[first : first + 1]).count, reverse=True):
            cells, _ = _cells(lines[place : place + 1], 0, delimiter)
            named = list(map(roles.role_of, cells))
            row = _cells(lines, first, delimiter)[0] if first < len(lines) else []
            held = [column for column, cell in enumerate(row[: len(named)]) if HASH_LIKE.search(cell)]
            is_bare = all(roles.column_type(role) is None for role in named)
            if is_bare and any(named) and (unknown := [column for column in held if not named[column]]):
                named[unknown[0]] = "hash"
            fits = not row or any(roles.column_type(named[column]) is not None for column in held)
            is_split = len(cells) > 1 or len(row) < 2
            if fits and is_split and (known := sum(map(bool, named))) > most:
                best, most = _Headings(place + 1, delimiter, cells, named), known
    return best


def _cells(lines: Sequence[str], place: int, delimiter: str) -> tuple[list[str], int]:
    """Return the cells of the row that begins at a line, and the place of the line that follows it."""
    line = lines[place]
    if '"' not in line:
        return [cell.strip() for cell in line.split(delimiter)], place + 1
    ahead = (lines[each] + "\n" for each in range(place, min(len(lines), place + MAX_CELL_LINES)))
    reader = csv.reader(ahead, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        cells, taken = next(reader), reader.line_num
    except csv.Error:
        cells, taken = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)), 1
    return [cell.strip() for cell in cells], place + taken
