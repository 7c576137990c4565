"""Checks uploads against banks of known content, and finds the videos that share footage or an object."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from resight.errors import ResightError, UnknownVideoError

if TYPE_CHECKING:
    from resight.library import Library
    from resight.moderation.texts import Label
    from resight.settings import Settings

__all__ = ["Label", "Library", "ResightError", "Settings", "UnknownVideoError"]

# Loaded on first use, because every child process imports this package.
_HOMES = {
    "Label": "resight.moderation.texts",
    "Library": "resight.library",
    "Settings": "resight.settings",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'resight' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
