"""Hands out cases, so that colleagues on one queue work on different ones, whichever server they reach."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain

from sqlalchemy import Connection, select

from resight import paging
from resight.moderation.banks import entries
from resight.moderation.texts import UNFILTERED, Filter, View
from resight.moderation.verdicts import cases
from resight.moderation.verdicts.cases import CaseId, Place
from resight.rendering.moments import FrameView, MatchedFrames, matched_frames
from resight.storage.catalog import Catalog, analyses
from resight.storage.catalog.database import take_lock
from resight.storage.catalog.moderation_schema import claims
from resight.v1.match_pb2 import Segment
from resight.v1.moderation_pb2 import KIND_COPY, Evidence

__all__ = ["CaseId", "ReviewQueue", "Reviewer"]

CLAIM_S = 60.0
"""How long a case stays someone's once their page has stopped renewing it."""

CLAIMS_LOCK = int.from_bytes(b"claims")
"""The key of PostgreSQL's advisory lock around a change of claims."""


@dataclass(frozen=True, slots=True)
class Reviewer:
    key: str
    """Each browser has its own key."""
    moderator: str


@dataclass(frozen=True, slots=True)
class Claim:
    """The case that a moderator has open. It locks nothing, and only tells colleagues to take another."""

    reviewer: str
    """This tells browsers apart, since several may share one token, or have none."""
    moderator: str
    case: CaseId
    until: float


class ReviewQueue:
    """Hands out the cases of a view. It is safe to share between threads, and every call may block.

    A position is a page token that marks a place in a view. It stays valid when its case leaves the view.
    """

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    def position_of(self, view: View, case: CaseId) -> str:
        """Return a case's position, which is empty if the case is not in the view."""
        place = cases.place_of(self._catalog, view, case)
        return paging.write_token(place.at, place.video_id) if place else ""

    def has_beyond(
        self, view: View, position: str, *, only: Filter = UNFILTERED, backwards: bool = False
    ) -> bool:
        with self._catalog.reading() as connection:
            return bool(cases.beyond(connection, view, only, _place(position), 1, backwards))

    def claim_next(
        self,
        reviewer: Reviewer,
        view: View,
        position: str = "",
        *,
        only: Filter = UNFILTERED,
        backwards: bool = False,
        wrap: bool = False,
        leaving: CaseId | None = None,
    ) -> CaseId | None:
        """Claim the nearest case beyond a position that no colleague has, or else the nearest of all.

        With `wrap`, the head of the view follows its end. The case that is being left is passed over. An
        appeal against the reviewer's own decision is claimed only if there is nothing else, since the
        team may have no second moderator.
        """
        place = _place(position)
        # The view is read under the lock, or a case that a colleague has just decided would look free.
        with _changing_claims(self._catalog) as connection:
            taken = {each.case for each in _current_claims(connection) if each.reviewer != reviewer.key}
            candidates = (
                case
                for wanted in (replace(only, reviewer=reviewer.moderator), only)
                for start in ((place, None) if wrap and place else (place,))
                for case in cases.beyond(connection, view, wanted, start, len(taken) + 2, backwards)
                if case != leaving
            )
            nearest = next(candidates, None)
            if chosen := next((case for case in chain([nearest], candidates) if case not in taken), nearest):
                _put_claim(connection, _claim(reviewer, chosen))
            return chosen

    def claim(self, reviewer: Reviewer, case: CaseId) -> list[str]:
        """Take or renew the claim on an open page's case. Return the colleagues who have it open too."""
        with self._catalog.reading() as connection:
            present = [each for each in _current_claims(connection) if each.case == case]
        if not any(
            each.reviewer == reviewer.key and each.until > time.time() + CLAIM_S / 2 for each in present
        ):
            with _changing_claims(self._catalog) as connection:
                _put_claim(connection, _claim(reviewer, case))
        return sorted({each.moderator for each in present if each.reviewer != reviewer.key})

    def evidence_frames(
        self, video_id: str, evidence: Evidence | None, step: int | None
    ) -> MatchedFrames | None:
        """Choose the frames that show a piece of evidence, or None if the video has no keyframes.

        With no evidence, the steps cover the whole video.
        """
        analysis = analyses.analysis_of(self._catalog, video_id)
        if evidence is None:
            return matched_frames(analysis, [Segment(end_s=float("inf"))], (), None, step)
        contents = entries.contents_of(self._catalog, evidence.entry_id)
        theirs = contents if evidence.kind == KIND_COPY or contents is None else FrameView(0)
        best_s = evidence.keyframe_s if evidence.HasField("keyframe_s") else None
        return matched_frames(analysis, evidence.segments, evidence.boxes, theirs, step, best_s)


def _place(position: str) -> Place | None:
    return Place(*paging.read_token(position, float, str)) if position else None


def _claim(reviewer: Reviewer, case: CaseId) -> Claim:
    return Claim(reviewer.key, reviewer.moderator, case, time.time() + CLAIM_S)


@contextmanager
def _changing_claims(catalog: Catalog) -> Iterator[Connection]:
    """Open a transaction during which no other process changes a claim."""
    with catalog.writing() as connection:
        take_lock(connection, CLAIMS_LOCK)
        yield connection


def _current_claims(connection: Connection) -> list[Claim]:
    rows = connection.execute(select(claims).where(claims.c.until > time.time()))
    return [Claim(row.reviewer, row.moderator, CaseId(row.kind, row.subject), row.until) for row in rows]


def _put_claim(connection: Connection, claim: Claim) -> None:
    """Replace the reviewer's earlier claim, and drop all that have lapsed."""
    connection.execute(
        claims.delete().where((claims.c.reviewer == claim.reviewer) | (claims.c.until <= time.time()))
    )
    row = {"reviewer": claim.reviewer, "moderator": claim.moderator, "until": claim.until}
    connection.execute(claims.insert(), row | claim.case._asdict())
