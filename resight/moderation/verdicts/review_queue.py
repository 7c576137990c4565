"""Hands out cases, so that colleagues on one queue work on different ones, whichever server they reach."""

import time
from dataclasses import dataclass

from resight import paging
from resight.moderation.verdicts import cases, claims
from resight.moderation.verdicts.cases import CaseId, Place, View
from resight.moderation.verdicts.claims import Claim
from resight.storage.catalog import Catalog

__all__ = ["CaseId", "ReviewQueue", "Reviewer", "View"]

CLAIM_S = 60.0
"""How long a case stays someone's once their page has stopped renewing it."""


@dataclass(frozen=True, slots=True)
class Reviewer:
    key: str
    """One for each browser."""
    moderator: str


class ReviewQueue:
    """Safe to share between threads. Every call may block.

    A position is a page token that marks a place in a view. It stays valid when its case leaves the view.
    """

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    def position_of(self, view: View, case: CaseId) -> str:
        """Empty if the case is not in the view."""
        place = cases.place_of(self._catalog, view, case)
        return paging.write_token(place.at, place.video_id) if place else ""

    def has_beyond(self, view: View, position: str, backwards: bool = False) -> bool:
        with self._catalog.reading() as connection:
            return bool(cases.beyond(connection, view, _place(position), 1, backwards))

    def claim_next(
        self,
        reviewer: Reviewer,
        view: View,
        position: str = "",
        *,
        backwards: bool = False,
        wrap: bool = False,
        leaving: CaseId | None = None,
    ) -> CaseId | None:
        """Claim the nearest case beyond a position that no colleague has, or else the nearest of all.

        With `wrap`, the head of the view follows its end. The case that is being left is passed over.
        """
        place = _place(position)
        # The view is read inside the turn, or a case that a colleague has just decided would look free.
        with claims.changing(self._catalog) as connection:
            taken = {each.case for each in claims.current(connection) if each.reviewer != reviewer.key}
            candidates = [
                case
                for start in ((place, None) if wrap and place else (place,))
                for case in cases.beyond(connection, view, start, len(taken) + 2, backwards)
                if case != leaving
            ]
            if chosen := min(candidates, key=taken.__contains__, default=None):
                claims.put(connection, _claim(reviewer, chosen))
            return chosen

    def claim(self, reviewer: Reviewer, case: CaseId) -> list[str]:
        """Take or renew the claim on an open page's case. Return the colleagues who have it open too."""
        with self._catalog.reading() as connection:
            present = [each for each in claims.current(connection) if each.case == case]
        if not any(
            each.reviewer == reviewer.key and each.until > time.time() + CLAIM_S / 2 for each in present
        ):
            with claims.changing(self._catalog) as connection:
                claims.put(connection, _claim(reviewer, case))
        return sorted({each.moderator for each in present if each.reviewer != reviewer.key})


def _place(position: str) -> Place | None:
    return Place(*paging.read_token(position, float, str)) if position else None


def _claim(reviewer: Reviewer, case: CaseId) -> Claim:
    return Claim(reviewer.key, reviewer.moderator, case, time.time() + CLAIM_S)
