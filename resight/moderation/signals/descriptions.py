"""The description signal: compares the vectors of sampled keyframes with what an entry's words stand for."""

import threading
import time
from collections.abc import Callable, Iterator
from functools import cache, partial

import numpy as np
from sqlalchemy import select

from resight.moderation.banks import entries
from resight.moderation.learning import examples
from resight.moderation.signals import Match, Signal, Tick
from resight.moderation.verdicts import cases
from resight.search.by_words import WordSearcher
from resight.search.descriptions import checked_words, scorer_for
from resight.search.frame_outputs import FrameOutputs, from_bytes
from resight.settings import Settings
from resight.storage.catalog import moderation_schema
from resight.storage.index.backend import Vector
from resight.storage.messages import AnalysedVideo
from resight.storage.stores import Stores
from resight.v1.moderation_pb2 import ACTION_ALLOW, KIND_DESCRIPTION, Evidence
from resight.v1.recognition_stored_pb2 import StoredDescription
from resight.v1.stored_pb2 import EntryContents
from resight.vision.recognition.learning import RESEMBLANCE, LearntScorer, learn, unlearnt
from resight.vision.recognition.scoring import Scorer, score

INDEX_SLACK = 1e-3
"""The index rounds vectors, so it is asked for margins down to this much below zero."""
COPY_SLACK = 0.005
"""A copy scores a little differently, so an allowed video exempts what it scores this much too low for."""
SAMPLED_KEYFRAMES = 500
"""Examples are set against this many of the library's keyframes."""
REFIT_S = 60.0
"""A fit lasts at most this long, so that it follows the library and keeps nothing of a deleted video."""

_ENTRY = moderation_schema.entries.c
_CHANGES = select(_ENTRY.entry_id, _ENTRY.changes, _ENTRY.added_at).where(
    _ENTRY.state.in_(moderation_schema.MATCHING), _ENTRY.kind == KIND_DESCRIPTION
)


def contents_for(words: str, settings: Settings) -> EntryContents:
    """The words are encoded once, so that no matcher loads the text encoder."""
    scorer = scorer_for(words, settings.inference)
    weights = scorer.weights.astype("<f4").tobytes()
    return EntryContents(
        description=StoredDescription(words=checked_words(words), weights=weights, offset=scorer.offset)
    )


class DescriptionSignal(Signal):
    """What an entry has learnt is never stored, but fitted to its examples as they are now."""

    def __init__(self, settings: Settings, stores: Stores) -> None:
        self._catalog, self._searcher = stores.catalog, WordSearcher(settings, stores)
        self._vectors, self._fitting = self._searcher.vectors, threading.Lock()
        self._fitted: dict[tuple[str, int, float], LearntScorer] = {}
        self._fitted_at = time.monotonic()

    def index(self, entry_id: str, contents: EntryContents) -> None:
        """Descriptions have no index: comparing a keyframe with thousands costs less than embedding it."""

    def check(self, video: AnalysedVideo) -> list[Evidence]:
        frames = self._vectors.of(video)
        found = (_evidence(entry_id, scorer, frames) for entry_id, scorer in self.scorers().items())
        return [each for each in found if each.segments]

    def look_back(
        self, entry_id: str, contents: EntryContents, known: set[str], tick: Tick
    ) -> Iterator[Match]:
        """A video that a moderator has allowed must also fit the words alone, or learning would undo that."""
        if (scorer := self.scorers().get(entry_id)) is None:
            return
        for video_id in sorted(self.videos_matching(scorer, tick) - known):
            tick(0)
            known.add(video_id)
            verdict = cases.of_video(self._catalog, video_id)
            is_allowed = verdict is not None and verdict.decision.action == ACTION_ALLOW
            if is_allowed and not self.match_in(video_id, entry_id, unlearnt(_of_words(contents))):
                continue
            if match := self.match_in(video_id, entry_id, scorer):
                yield match

    def shown_in(self, allowed: EntryContents, entry_id: str) -> Evidence:
        if (scorer := self.scorers().get(entry_id)) is None:
            return Evidence()
        return _evidence(entry_id, scorer, self._vectors.of(allowed), COPY_SLACK)

    def scorers(self) -> dict[str, LearntScorer]:
        """Return the scorer of each description that is being matched. One that changed is fitted again."""
        with self._fitting:
            if time.monotonic() > self._fitted_at + REFIT_S:
                self._fitted = {key: each for key, each in self._fitted.items() if not len(each.examples)}
                self._fitted_at = time.monotonic()
            with self._catalog.reading() as connection:
                wanted = [(row.entry_id, row.changes, row.added_at) for row in connection.execute(_CHANGES)]
            fitted = {key: self._fitted[key] for key in wanted if key in self._fitted}
            new = {key[0]: key for key in wanted if key not in fitted}
            library = cache(partial(self._vectors.index.sample, SAMPLED_KEYFRAMES))
            for entry_id, contents in entries.matching_contents(self._catalog, new).items():
                fitted[new[entry_id]] = self._fit(entry_id, contents, library)
            self._fitted = fitted
            return {key[0]: scorer for key, scorer in fitted.items()}

    def videos_matching(self, scorer: LearntScorer, tick: Tick) -> set[str]:
        """Name every video that a scorer flags, and some that it nearly does."""
        self._vectors.catch_up(tick)
        hits = self._searcher.within(scorer.linear.weights, scorer.linear.cosine_at(-INDEX_SLACK))
        for example in scorer.raising:
            tick(0)
            hits += self._searcher.within(example, RESEMBLANCE[0], exact=False)
        return {hit.video_id for hit in hits}

    def match_in(self, video_id: str, entry_id: str, scorer: LearntScorer) -> Match | None:
        if (stored := self._vectors.stored(video_id)) is None:
            return None
        revision, frames = stored
        found = _evidence(entry_id, scorer, frames)
        return Match(video_id, revision, found) if found.segments else None

    def _fit(
        self, entry_id: str, contents: EntryContents, library: Callable[[], list[Vector]]
    ) -> LearntScorer:
        scorer = _of_words(contents)
        if not (taught := examples.vectors(self._catalog, entry_id)):
            return unlearnt(scorer)
        positive, vectors = zip(*taught, strict=True)
        sample = np.array(library(), np.float32).reshape(-1, len(scorer.weights))
        return learn(scorer, np.array(list(map(from_bytes, vectors))), np.array(positive), sample)


def _of_words(contents: EntryContents) -> Scorer:
    return Scorer(np.frombuffer(contents.description.weights, "<f4"), contents.description.offset)


def _evidence(entry_id: str, scorer: LearntScorer, frames: FrameOutputs, slack: float = 0) -> Evidence:
    """It has no segment if no keyframe reaches the threshold."""
    margins = scorer.margins(frames.outputs)
    best = margins.argmax()
    return Evidence(
        entry_id=entry_id,
        kind=KIND_DESCRIPTION,
        score=score(margins[best]),
        segments=frames.segments(margins >= -slack),
        keyframe_s=frames.times_s[best, 1],
    )
