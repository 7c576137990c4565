"""Reads the fields of an address or a form. What is malformed raises RequestError, which names the field."""

import math
import re
from collections.abc import Sequence
from typing import TypeVar

from flask import request

from resight.errors import RequestError
from resight.identifiers import checked_id
from resight.moderation.texts import Label
from resight.vision.instance_search.example_files import Box, checked_box

_Word = TypeVar("_Word", bound=str)


def text(name: str) -> str:
    """Return a field, or an empty text if it is missing."""
    typed = request.values.get(name, "")
    if "\0" in typed:
        raise RequestError(f"the {name} cannot hold a NUL")
    return typed


def prose(name: str) -> str:
    """Return what a person typed, without stray space around it."""
    return text(name).replace("\r\n", "\n").strip()


def identifier(name: str = "id") -> str:
    """Return an id or a name from the address, exactly as it is."""
    return checked_id(request.args[name], f"the {name}")


def choice(name: str, words: Sequence[_Word]) -> _Word:
    for word in words:
        if word == text(name):
            return word
    raise RequestError(f"the {name} must be {' or '.join(words)}")


def is_ticked(name: str) -> bool:
    return bool(text(name))


def number(name: str) -> float | None:
    return _finite(text(name), name) if text(name) else None


def whole_number(name: str) -> int | None:
    if text(name) and not re.fullmatch("-?[0-9]{1,19}", text(name)):
        raise RequestError(f"the field {name} takes a whole number, unlike {text(name)[:40]!r}")
    return int(text(name)) if text(name) else None


def label() -> Label:
    """Return what a form says of a new entry."""
    return Label(prose("reason"), prose("external_id"), confirmed=is_ticked("confirmed"))


def box() -> Box | None:
    if not prose("box"):
        return None
    try:
        x, y, w, h = (_finite(part, "box") for part in text("box").replace(",", " ").split())
    except (ValueError, RequestError):
        raise RequestError("a box is four numbers in 0..1: x, y, w, h") from None
    return x, y, w, h


def box_in_frame() -> Box | None:
    """Return a box that a person drew or typed. One that reaches outside the frame raises PictureError."""
    if given := box():
        checked_box(given)
    return given


def _finite(typed: str, name: str) -> float:
    try:
        if math.isfinite(value := float(typed)) and abs(value) < 2**53:
            return value
    except ValueError:
        pass
    raise RequestError(f"the field {name} takes a number, unlike {typed[:40]!r}")
