"""Search by example, from chunks in ranked order to sightings, for as long as there is time."""

import heapq
import math
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import TypeVar

from resight.settings.search import SearchSettings
from resight.vision.instance_search.checks import Checked, Embed, SightingChecker, path_boxes, reranked
from resight.vision.instance_search.example import Example
from resight.vision.instance_search.fine_pass import CandidatePath, Examined, FinePass, runs_of
from resight.vision.instance_search.sightings import Sighting, joined
from resight.vision.local_features.chunks import StoredChunk

SCREENING_SHARE = 0.45
"""Of the time left when a step starts, the most that it takes. Following gets what remains."""
EXAMINING_SHARE = 0.3
CHECKING_SHARE = 0.4
EMBEDDING_SHARE = 0.5
PROMISING_WEIGHT = 6.0
"""A screened weight that chance seldom reaches."""
TRUSTED_CHUNKS = 40
"""This many of the index's best chunks get a close look even if they fail the screen."""
CHUNKS_A_HIT = 10
"""Bounds the promising chunks that are held in memory."""

Item = TypeVar("Item")

MAX_UNSURE_RUN = 30
"""Checking ends after this many candidates in a row are not confident. More finds fainter things."""
FOLLOWED_UNSURE = 4
"""This many hits that are not confident are followed too. The rest keep one box."""
EMBEDDED_CROPS = 8
"""This many of a plain example's unsure hits are reranked. Each costs one pass of the embedder."""


@dataclass(frozen=True, slots=True)
class SearchOutcome:
    """What a search found, and how much it had time to examine."""

    sightings: list[Sighting]
    """The sightings, with the best first."""
    examined_chunks: int
    timed_out: bool
    """Whether the deadline cut any step short."""


class _TimeBudget:
    def __init__(self, deadline: float, clock: Callable[[], float]) -> None:
        self._deadline, self._clock = deadline, clock
        self.ran_out = False

    def within(self, share: float, items: Iterable[Item]) -> Iterator[Item]:
        """Yield items until a share of the time that is left has gone."""
        now = self._clock()
        until = now + share * (self._deadline - now)
        for item in items:
            if self._clock() >= until:
                self.ran_out = True
                return
            yield item


def find_sightings(
    example: Example,
    chunks: Iterable[StoredChunk],
    settings: SearchSettings,
    top: int = 100,
    deadline: float = math.inf,
    embed: Embed | None = None,
    clock: Callable[[], float] = time.monotonic,
    *,
    followed_unsure: int = FOLLOWED_UNSURE,
    is_ranked: bool = False,
) -> SearchOutcome:
    """Search chunks, which come likeliest first if `is_ranked`. They are drawn one at a time, so lazily.

    Blocks. Past `deadline`, a time on `clock`, it only finishes the current chunk and ranks what it has.
    """
    fine, budget = FinePass(example, settings.paths), _TimeBudget(deadline, clock)
    remaining = budget.within(SCREENING_SHARE, chunks)
    first = list(islice(remaining, TRUSTED_CHUNKS if is_ranked else 0))
    best, screened = _screen(chain(first, remaining), fine, settings.shortlist.close_chunks, top)
    best += [stored for stored in first if not any(stored is each for each in best)]
    examined = [fine.examine(chunk) for chunk in budget.within(EXAMINING_SHARE, best)]
    if not settings.checks.geometry:
        runs = budget.within(1, runs_of(examined))
        pieces = [_unchecked(each) for run in runs for each in fine.candidates(run)]
        return SearchOutcome(_ranked(pieces)[:top], screened, budget.ran_out)

    checker = SightingChecker(example, fine)
    sure, unsure = _check(budget.within(CHECKING_SHARE, fine.best_first(examined)), checker)
    if embed and unsure and checker.example_is_plain:
        likeliest = budget.within(EMBEDDING_SHARE, unsure[:EMBEDDED_CROPS])
        judged = reranked(likeliest, example, checker, embed)
        unsure = _best_first(judged + unsure[len(judged) :])
    checked = sure + unsure
    pieces = [checker.followed(each) for each in budget.within(1, sure + unsure[:followed_unsure])]
    pieces += [checker.unfollowed(each) for each in checked[len(pieces) :]]
    return SearchOutcome(_ranked(pieces)[:top], screened, budget.ran_out)


def matches_in(examined: Iterable[Examined], fine: FinePass, checker: SightingChecker) -> list[Sighting]:
    """The pieces of the confident and partial sightings in chunks that were chosen some other way."""
    return list(map(checker.followed, _check(fine.best_first(examined), checker)[0]))


def _screen(
    chunks: Iterable[StoredChunk], fine: FinePass, close_chunks: int, top: int
) -> tuple[list[StoredChunk], int]:
    """The chunks that deserve a close look, best first, and how many were screened."""
    kept: list[tuple[float, int, StoredChunk]] = []
    count = 0
    for count, stored in enumerate(chunks, start=1):
        heapq.heappush(kept, (fine.screen(stored.chunk), -count, stored))
        if len(kept) > close_chunks + CHUNKS_A_HIT * top:
            heapq.heappop(kept)
    promising = sum(weight >= PROMISING_WEIGHT for weight, _, _ in kept)
    # Each video's best chunk goes first, or one long video with a watermark would take all the time.
    order = [stored for _, _, stored in heapq.nlargest(promising + close_chunks, kept)]
    best = {stored.video_id: stored for stored in reversed(order[:promising])}
    return sorted(order, key=lambda stored: best.get(stored.video_id) is not stored), count


def _check(
    candidates: Iterable[CandidatePath], checker: SightingChecker
) -> tuple[list[Checked], list[Checked]]:
    """Check candidates, and return the confident or partial ones and the rest, each best first."""
    sure, unsure, unsure_run = [], [], 0
    for checked in filter(None, map(checker.check, candidates)):
        if checked.partial or checker.is_confident(checked.sight):
            sure.append(checked)
            unsure_run = 0
        else:
            unsure.append(checked)
            unsure_run += 1
        if unsure_run == MAX_UNSURE_RUN:
            break
    return _best_first(sure), _best_first(unsure)


def _best_first(checked: list[Checked]) -> list[Checked]:
    return sorted(checked, key=lambda each: -each.sight.score)


def _unchecked(candidate: CandidatePath) -> Sighting:
    path = candidate.path
    return Sighting(
        candidate.stored.video_id, path.score / (1 + path.score), False, path_boxes(candidate, path.boxes)
    )


def _ranked(pieces: Iterable[Sighting]) -> list[Sighting]:
    """Whole sightings, best first. One that is no match is listed only as its video's best."""
    sightings = joined(pieces)
    best = {each.video_id: each for each in reversed(sightings)}
    return [each for each in sightings if each.is_match or each is best[each.video_id]]
