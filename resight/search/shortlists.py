"""The coarse pass of a search: which chunks to examine, and in what order."""

import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from resight.search import scopes
from resight.search.scopes import Scope
from resight.settings.search import ShortlistSettings
from resight.storage.catalog import chunks
from resight.storage.catalog.chunks import ChunkRecord
from resight.storage.index.chunks import ChunkIndex
from resight.storage.stores import Stores
from resight.vision.instance_search.example import Example
from resight.vision.instance_search.queries import query_groups

RANKING_SHARE = 0.4
"""The index gets at most this share of the time left. Past it, no further query is asked."""
MAX_NAMED_VIDEOS = 20_000
"""The most that the index is told to keep to. A wider scope is applied to its answers instead."""
MAX_SURPLUS = 10
"""How many times the shortlist's length may be asked for, to make up for the answers that a scope drops."""
IDF_POWER = 2
"""A cosine of tf-idf vectors weighs a term on both sides, and the stored side holds no weight for rarity."""

Key = TypeVar("Key", bound=Hashable)


@dataclass(frozen=True, slots=True)
class Shortlist:
    """The chunks that a search will examine, out of all that are within its scope."""

    records: list[ChunkRecord]
    """The chunks to examine, with the likeliest first."""
    total_chunks: int
    timed_out: bool = False
    is_ranked: bool = True


def draw_shortlist(
    example: Example,
    scope: Scope,
    stores: Stores,
    settings: ShortlistSettings,
    deadline: float,
    clock: Callable[[], float],
) -> Shortlist:
    """A scope that fits in the shortlist is taken whole, and needs the index only to put it in order."""
    catalog, length = stores.catalog, settings.unhurried_chunks if deadline == math.inf else settings.chunks
    total = scopes.count_chunks(catalog, scope, length)
    whole = chunks.records(catalog, *scope.on_chunks()) if total <= length else []
    if not total or (whole and deadline == math.inf):
        return Shortlist(whole, total, is_ranked=False)

    now = clock()
    until = now + RANKING_SHARE * (deadline - now)
    index, (within, limit) = stores.chunk_index(), _what_to_ask(scope, total, length, stores)
    chunk_ids, timed_out = rank_chunks(example, index, limit, within, lambda: clock() >= until)
    records = chunks.current(catalog, chunk_ids, *scope.on_chunks())
    return Shortlist(list(dict.fromkeys(records + whole))[:length], total, timed_out)


def rank_chunks(
    example: Example,
    index: ChunkIndex,
    limit: int,
    within: Sequence[str] = (),
    is_late: Callable[[], bool] = lambda: False,
) -> tuple[list[str], bool]:
    """Return the ids of the chunks likeliest to show an example, and whether time ran out for a query."""
    by_rank: list[list[tuple[str, float]]] = []
    timed_out = False
    for group in query_groups(example):
        # A full ranking uses up the shortlist's places within so many rounds.
        rounds = min((-each[-1][1] + 1 for each in by_rank if len(each) == limit), default=limit)
        wanted = min(math.ceil(rounds * group.places), limit)
        ranked: list[tuple[str, float]] = []
        for query in group.queries:
            if timed_out := any(by_rank) and is_late():
                break
            above = ranked[-1][1] if len(ranked) == wanted else None
            answer = index.best(query, wanted, within=within, above=above, idf_power=IDF_POWER)
            ranked = merge_rankings([ranked, answer])[:wanted]
        by_rank.append([(chunk_id, -rank / group.places) for rank, (chunk_id, _) in enumerate(ranked)])
    return [chunk_id for chunk_id, _ in merge_rankings(by_rank)[:limit]], timed_out


def _what_to_ask(scope: Scope, total: int, length: int, stores: Stores) -> tuple[Sequence[str], int]:
    """The videos that the index should keep to, if any, and how many chunks it should give."""
    named = scopes.video_ids(stores.catalog, scope, MAX_NAMED_VIDEOS + 1) if scope.is_narrowed else ()
    if 0 < len(named) <= MAX_NAMED_VIDEOS:
        return named, length
    surplus = scopes.count_chunks(stores.catalog, Scope(), length) / total if scope.on_chunks() else 1
    return (), math.ceil(length * min(surplus, MAX_SURPLUS))


def merge_rankings(answers: Iterable[Sequence[tuple[Key, float]]]) -> list[tuple[Key, float]]:
    """Merge the index's chunks and scores for each query: each with its best score, the highest first."""
    hits = sorted((hit for answer in answers for hit in answer), key=lambda hit: -hit[1])
    best: dict[Key, float] = {}
    for key, score in hits:
        best.setdefault(key, score)
    return list(best.items())
