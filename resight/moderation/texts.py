"""What moderators type and choose: names, notes, labels and actions. Text within the limits is kept."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from resight.errors import RequestError, UnknownBankError
from resight.identifiers import as_text
from resight.rendering.wording import word
from resight.v1.moderation_pb2 import (
    ACTION_ALLOW,
    ACTION_BLOCK,
    ACTION_REVIEW,
    KIND_COPY,
    KIND_OBJECT,
    KIND_SIGHTING,
    Action,
    Entry,
)
from resight.v1.report_pb2 import (
    REPORT_SOURCE_APPEAL,
    REPORT_SOURCE_SYSTEM,
    REPORT_SOURCE_VIEWER,
    ReportSource,
)

MAX_NAME = 200
MAX_NOTE = 2000
MAX_PATH = 4096

ACTIONS = {"allow": ACTION_ALLOW, "review": ACTION_REVIEW, "block": ACTION_BLOCK}
_SOURCES = {"viewer": REPORT_SOURCE_VIEWER, "appeal": REPORT_SOURCE_APPEAL, "system": REPORT_SOURCE_SYSTEM}
PICTURED = (KIND_COPY, KIND_SIGHTING, KIND_OBJECT)
"""The kinds of entry that have a picture to show."""
Order = Literal["id", "name", "newest"]
Change = Literal["enable", "disable", "confirm", "remove"]
View = Literal["open", "decided", "block", "review", "allow"]
"""A view is the review queue, or the verdicts with a decision or an action, latest first."""


@dataclass(frozen=True, slots=True)
class Filter:
    """Narrows a list of verdicts. What is left empty keeps them all."""

    bank: str = ""
    """This keeps the videos that match an entry of the bank."""
    uploader_id: str = ""
    reviewer: str = ""
    """This leaves out the appeals against the moderator's own decisions."""


UNFILTERED = Filter()


@dataclass(frozen=True, slots=True)
class Label:
    """What a team says of an entry. All but `confirmed` comes back in its evidence."""

    reason: str = ""
    external_id: str = ""
    name: str = ""
    """By default, the name is that of the file or the video that the entry is taken from."""
    confirmed: bool = False


def checked_text(typed: str, field: str, most: int) -> str:
    text = as_text(typed)
    if "\0" in text or len(text) > most:
        raise RequestError(f"{field} must be text of at most {most} characters, without NUL")
    return text


def checked_label(typed: Label) -> Label:
    return Label(
        name=checked_text(typed.name, "an entry's name", MAX_NAME),
        reason=checked_text(typed.reason, "the reason", MAX_NOTE),
        external_id=checked_text(typed.external_id, "the external id", MAX_NAME),
        confirmed=typed.confirmed,
    )


def checked_action(typed: str, field: str, choices: Sequence[str] = tuple(ACTIONS)) -> Action.ValueType:
    if typed not in choices:
        raise RequestError(f"{field} is {', '.join(choices[:-1])} or {choices[-1]}")
    return ACTIONS[typed]


def checked_source(typed: str) -> ReportSource.ValueType:
    if typed not in _SOURCES:
        raise RequestError("a report's source is viewer, appeal or system")
    return _SOURCES[typed]


def checked_actor(name: str) -> str:
    if not name:
        raise RequestError("a change needs an actor, for the audit")
    return name


def bank_name(typed: str) -> str:
    """Normalise a bank's name, however its accents were typed and whatever space surrounds it."""
    if not (name := unicodedata.normalize("NFC", checked_text(typed, "a bank's name", MAX_NAME)).strip()):
        raise RequestError("a bank needs a name")
    if len(name.splitlines()) > 1:
        raise RequestError("a bank's name must be one line")
    return name


def unknown_bank(typed: str) -> UnknownBankError:
    return UnknownBankError(f"no bank has the name {as_text(typed)}")


def action_word(action: Action.ValueType) -> str:
    return word(Action, action)


def source_word(source: ReportSource.ValueType) -> str:
    """Return an empty word for a number that is no source."""
    return next((name for name, each in _SOURCES.items() if each == source), "")


def precision_of(entry: Entry) -> str:
    """Say how often moderators have borne out a description or a classifier, if any has decided."""
    decided = entry.blocked + entry.allowed
    return f"{entry.precision:.0%}, {entry.blocked:,} blocked of {decided:,} decided" if decided else ""
