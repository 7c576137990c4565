"""Finds the fields of a list's line: by the headings above it, or else by its own shape."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from resight.moderation.hash_lists.hashes import is_other_type, type_named

Fields = list[tuple[str, str]]
"""Each cell that matters, after its role. The role of a column such as `md5` names its type of hash."""

HASH_LIKE = re.compile(r"[0-9a-fA-F]{32,}")
HARMLESS = re.compile(r"\b(NEGATIVE_CLASS|FALSE_POSITIVE|NON_MALICIOUS)\b")
"""ThreatExchange lists hashes under these words so that they are not acted on."""

_HEADINGS = {
    "hash": r"(file|content|media|image|photo|video)?(hash(es)?|digest|checksum|fingerprint)"
    r"(value|digest|hex)?|signal(str|val|value)?|(tdraw)?indicator|hex",
    "type": r"(signal|hash|(td)?indicator)(type|algorithm)|algo(rithm)?",
    "kind": r"type|kind|format",
    "id": r"(external|entry|content|hash|case|media|item|record|own|our)?(id|identifier)|ref(erence)?|case",
    "reason": r"(td)?(reasons?|description|notes?|comments?|category|tags?|labels?|status)"
    r"|collab|policy|violation|ideology|classification",
    "name": r"name|file(name|path)?|path|title",
    "quality": r"(pdq)?quality",
    "frame": r"frame(number|no|index)?",
    "seconds": r"timestamp|seconds|times?",
}
_TYPE_COLUMN = "column of "
_KEYED = re.compile(r"(\w+)=(.*)", re.DOTALL)
_BSD_SUM = re.compile(r"([\w-]+) ?\((.*)\) ?= ?(\w+)")
_SPACED = re.compile(r"(?:(\S+)\s+)??(\[.*?\]|\S*[0-9a-fA-F]{32}\S*)(?:(\s[ *]?)(.*))?")
_FRAME = re.compile(r"\d+([.,]0+)?\n(100|\d\d?)([.,]0+)?\n\w{64}\n.+")
_PICTURE = re.compile(r".*\.(jpe?g|png|gif|bmp|tiff?|webp|hei[cf]|avif|p[pg]m)", re.IGNORECASE)
_ID = re.compile(r"\S*\d\S*")


@lru_cache(maxsize=1024)
def role_of(heading: str) -> str:
    """Say what a column holds, or nothing if that is unknown."""
    plain = re.sub(r"[\W_]", "", heading).lower()
    if role := next((role for role, names in _HEADINGS.items() if re.fullmatch(names, plain)), ""):
        return role
    is_type = type_named(heading) or (is_other_type(heading) and plain not in ("url", "uri"))
    return _TYPE_COLUMN + heading if is_type else ""


def column_type(role: str) -> str | None:
    """Return the type that a column of hashes is headed with, which may be empty. Other columns have None."""
    return "" if role == "hash" else role[len(_TYPE_COLUMN) :] if role.startswith(_TYPE_COLUMN) else None


def by_headings(roles: Sequence[str], cells: Iterable[str]) -> Fields:
    return [(role, cell) for role, cell in zip(roles, cells, strict=False) if role and cell]


def of_words(text: str) -> Fields:
    """Read a line with no delimiter, as `threatexchange hash` and `md5sum` write it."""
    if found := _BSD_SUM.fullmatch(text):
        return list(zip(("type", "name", "hash"), found.groups(), strict=True))
    first, *rest = text.split(None, 1)
    if rest and is_other_type(first):
        return [("type", first), ("hash", rest[0])]
    if not (found := _SPACED.fullmatch(text)):
        return [("hash", rest[0] if rest and type_named(first) else text)]
    before, value, gap, after = found.groups("")
    roles = "type" if type_named(before) else "id", "hash", "name" if len(gap) == 2 else "reason"
    return by_headings(roles, (before, value.removeprefix("\\"), after.strip()))


def of_cells(cells: list[str]) -> Fields:
    """Read a row that has no headings. Its longest hashes are listed, and a shorter one may be their id."""
    cells = [cell for cell in cells if cell]
    if cells[0].startswith("hash="):  # pdq-photo-hasher --details
        return [(role_of(found[1]), found[2]) for found in map(_KEYED.fullmatch, cells) if found]
    if _FRAME.fullmatch("\n".join(cells)):
        return by_headings(("frame", "quality", "hash", "seconds"), cells)
    lengths = [max(map(len, HASH_LIKE.findall(cell)), default=0) for cell in cells]
    place = lengths.index(max(lengths)) if any(lengths) else cells.index(max(cells, key=len))
    alike = [cell for cell in cells if len(cell) == lengths[place] and HASH_LIKE.fullmatch(cell)]
    listed = dict.fromkeys([cells[place], *alike])
    fields = [("hash", cell) for cell in listed]
    others = [cell for cell, length in zip(cells, lengths, strict=True) if length < 64 and cell not in listed]
    if word := next((cell for cell in others if type_named(cell) or is_other_type(cell)), ""):
        others.remove(word)
        fields.append(("type", word))
    is_photo = place == 0 and lengths[0] == 64 and len(others) > 1 and _PICTURE.fullmatch(others[-1])
    if is_photo and others[0].isdecimal() and int(others[0][:4]) <= 100:  # pdq-photo-hasher
        return [*fields, ("quality", others[0]), ("name", ",".join(others[1:]))]
    if others and (len(others) > 1 or others[0] == cells[0] or _ID.fullmatch(others[0])):
        fields.append(("id", others.pop(0)))
    return fields + [("reason", cell) for cell in others]
