"""Checks an upload against everything in an index."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial

from resight.copies.agreement import holds
from resight.copies.alignment import Aligner
from resight.copies.candidates import Hit, Lookup, Route, find_candidates
from resight.copies.discounts import drop_common, is_packaging
from resight.copies.findings import Findings
from resight.copies.footage import Footage
from resight.copies.guesses import Guess, Guesser
from resight.copies.results import Copy
from resight.copies.segments import cut_segments, shows_another_take
from resight.copies.stretch import Stretch, stretches
from resight.copies.words import words_of
from resight.models.arrays import Array
from resight.settings.copies import CopySettings

HELD_VIDEOS = 32
"""Candidates that stay open from one stretch to the next."""
MAX_MISSES = 2
"""Guesses about one video that may come to nothing in a round of queries."""
MAX_GROUPS = 2
"""Groups whose earliest video is sought for a stretch, when the index ranked only later ones."""


def find_copies(
    upload: Footage,
    lookup: Lookup,
    open_footage: Callable[[str], Footage | None],
    settings: CopySettings,
    *,
    viral_ids: Sequence[str] = (),
    discount_common: bool = True,
) -> list[Copy]:
    """The videos that share footage with the upload, in order of id. Blocks while it works.

    `open_footage` gives None for a video that is gone. `viral_ids` names the earliest video of each group
    that makes up a tenth of the index or more: their words weigh too little to be found in open competition.
    Banks turn `discount_common` off, so that an entry counts however many others hold its footage.
    """
    check = _Check(upload, lookup, lru_cache(HELD_VIDEOS)(open_footage), settings)
    for stretch in stretches(upload, settings.candidates.stretch_s):
        check.search(stretch, viral_ids)
    copies = list(check.copies())
    if discount_common:
        return drop_common(copies, check.findings.groups, upload.ticks, settings.discounts)
    return copies


class _Check:
    def __init__(
        self,
        upload: Footage,
        lookup: Lookup,
        open_footage: Callable[[str], Footage | None],
        settings: CopySettings,
    ) -> None:
        self.findings = Findings(upload.ticks, settings.candidates)
        self._upload = upload
        self._lookup = lookup
        self._open = open_footage
        self._settings = settings
        self._guessed: set[tuple[str, int, int, bytes]] = set()
        self._other_takes: set[str] = set()
        self._compared: dict[str, set[int]] = defaultdict(set)

    def search(self, stretch: Stretch, viral_ids: Sequence[str]) -> None:
        limits = self._settings.candidates
        self._guessed.clear()
        if viral_ids:
            self._round(stretch, limits.max_alignments // 2, only=viral_ids)
        tried = self._round(stretch, limits.max_alignments)
        if len({hit.video_id for hit in tried}) >= limits.crowd:
            # Popular footage or a popular logo filled the answers, and may hide something rarer.
            self._round(stretch.without(self._words_of(tried)), limits.max_alignments // 2)
        for earliest in self.findings.groups_without_earliest(stretch.ticks)[:MAX_GROUPS]:
            self._round(stretch, MAX_MISSES, only=[earliest])

    def copies(self) -> Iterator[Copy]:
        for video_id, segments in sorted(self.findings.segments.items()):
            # Where one camera took both videos, a stretch in which nothing happens proves nothing.
            if video_id in self._other_takes and not any(each.moves for each in segments):
                continue
            if other := self._open(video_id):
                copy = Copy.of(video_id, segments, self._upload.duration_s, other.duration_s)
                if not is_packaging(copy, self._upload, other, self._settings.discounts):
                    yield copy

    def _round(self, stretch: Stretch, alignments: int, only: Sequence[str] = ()) -> set[Hit]:
        """Query, and align the candidates' guesses in turn. Returns the hits that were aligned."""
        candidates = find_candidates(stretch, self._lookup, self._settings.candidates, only)
        waiting = deque((hit, self._guesses(stretch, route, hit)) for route, hit in candidates)
        tried, misses = set[Hit](), Counter[str]()
        while waiting and alignments:
            hit, guesses = waiting.popleft()
            if misses[hit.video_id] < MAX_MISSES and (found := next(guesses, None)):
                misses[hit.video_id] += not self._align(hit.video_id, *found)
                alignments -= 1
                tried.add(hit)
                waiting.append((hit, guesses))
        return tried

    def _guesses(self, stretch: Stretch, route: Route, hit: Hit) -> Iterator[tuple[Footage, Guess]]:
        self.findings.note(hit)
        wanted = partial(self.findings.wants, hit.video_id)
        if any(map(wanted, stretch.ticks)) and (other := self._open(hit.video_id)):
            for guess in Guesser(stretch, hit, other, wanted, self._settings.candidates).guesses(route):
                # Neighbouring chunks of one video often lead to the same guess.
                key = hit.video_id, guess.tick, guess.other_tick, guess.warp.round(1).tobytes()
                if key not in self._guessed:
                    self._guessed.add(key)
                    yield other, guess

    def _align(self, video_id: str, other: Footage, guess: Guess) -> bool:
        """Record what a guess leads to, and say whether that explains the guess's own moment."""
        settings = self._settings.alignment
        if track := Aligner(self._upload, other, settings, self._compared[video_id]).align(guess):
            self._compared[video_id].update(track.ticks[holds(track.agreement, settings)].tolist())
            for segment in cut_segments(track, self._upload, other, settings):
                self.findings.add(video_id, segment)
            if shows_another_take(track, settings):
                self._other_takes.add(video_id)
        return not self.findings.wants(video_id, guess.tick)

    def _words_of(self, hits: set[Hit]) -> Array:
        opened = ((hit, other) for hit in hits if (other := self._open(hit.video_id)))
        return words_of([frame for hit, other in opened for frame in other.frames(hit.start_s, hit.end_s)])
