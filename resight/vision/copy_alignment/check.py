"""Checks an upload against everything in an index."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache, partial

from resight.models.arrays import Array
from resight.settings.copies import CandidateSettings, CopySettings
from resight.vision.copy_alignment.candidates import Hit, Lookup, Route, find_candidates
from resight.vision.copy_alignment.discounts import drop_common, is_packaging
from resight.vision.copy_alignment.findings import Findings
from resight.vision.copy_alignment.footage import Footage
from resight.vision.copy_alignment.guesses import Guess, Guesser
from resight.vision.copy_alignment.pairs import Pair
from resight.vision.copy_alignment.results import Copy, Segment
from resight.vision.copy_alignment.stills import either_shows_the_other, is_near_still
from resight.vision.copy_alignment.stretch import Stretch, stretches
from resight.vision.copy_alignment.words import words_of

HELD_VIDEOS = 32
"""Candidates that stay open from one stretch to the next."""
MAX_MISSES = 2
"""Guesses about one video that may come to nothing in a round of queries."""
MAX_GROUPS = 2
"""Groups whose earliest video is sought for a stretch, when the index ranked only later ones."""


Verify = Callable[[str, Footage, Footage, Guess], Iterable[Segment]]
"""Given a candidate's id, the video that is checked, the candidate and a guess, gives what they share."""


def find_copies(
    upload: Footage,
    lookup: Lookup,
    open_footage: Callable[[str], Footage | None],
    settings: CopySettings,
    *,
    viral_ids: Sequence[str] = (),
) -> list[Copy]:
    """The videos that share footage with the upload, in order of id. Blocks while it works.

    `open_footage` gives None for a video that is gone. `viral_ids` names the earliest video of each group
    that makes up a tenth of the index or more: their words weigh too little to be found in open competition.
    """
    pairs = defaultdict[str, Pair](lambda: Pair(settings.alignment))

    def verify(video_id: str, mine: Footage, other: Footage, guess: Guess) -> Iterator[Segment]:
        if sharpened := pairs[video_id].sharpen(mine, other, guess):
            for segment, warp in pairs[video_id].align(mine, other, sharpened):
                if not is_near_still(segment, mine) or either_shows_the_other(segment, warp, mine, other):
                    yield segment

    open_footage = lru_cache(HELD_VIDEOS)(open_footage)
    check = Check(upload.ticks, lookup, open_footage, verify, settings.candidates)
    for stretch in stretches(upload, settings.candidates.stretch_s):
        check.search(stretch, viral_ids)
    copies = []
    for video_id, segments in sorted(check.findings.segments.items()):
        if pairs[video_id].is_proved_by(segments) and (other := open_footage(video_id)):
            copy = Copy.of(video_id, segments, upload, other)
            if not is_packaging(copy, upload, other, settings.discounts):
                copies.append(copy)
    return drop_common(copies, check.findings.groups, upload.ticks, settings.discounts)


class Check:
    """Looks up stretches of one video, and has a bounded number of guesses verified for each."""

    def __init__(
        self,
        ticks: int,
        lookup: Lookup,
        open_footage: Callable[[str], Footage | None],
        verify: Verify,
        settings: CandidateSettings,
    ) -> None:
        self.findings = Findings(ticks, settings)
        self._lookup = lookup
        self._open = open_footage
        self._verify = verify
        self._settings = settings
        self._guessed: set[tuple[str, int, int, bytes]] = set()

    def search(self, stretch: Stretch, viral_ids: Sequence[str] = ()) -> None:
        limits = self._settings
        self._guessed.clear()
        if viral_ids:
            self._round(stretch, limits.max_alignments // 2, only=viral_ids)
        tried = self._round(stretch, limits.max_alignments)
        if len({hit.video_id for hit in tried}) >= limits.crowd:
            # Popular footage or a popular logo filled the answers, and may hide something rarer.
            self._round(stretch.without(self._words_of(tried)), limits.max_alignments // 2)
        for earliest in self.findings.groups_without_earliest(stretch.ticks)[:MAX_GROUPS]:
            self._round(stretch, MAX_MISSES, only=[earliest])

    def _round(self, stretch: Stretch, alignments: int, only: Sequence[str] = ()) -> set[Hit]:
        """Query, and align the candidates' guesses in turn. Returns the hits that were aligned."""
        candidates = find_candidates(stretch, self._lookup, self._settings, only)
        waiting = deque((hit, self._guesses(stretch, route, hit)) for route, hit in candidates)
        tried, misses = set[Hit](), Counter[str]()
        while waiting and alignments:
            hit, guesses = waiting.popleft()
            if misses[hit.video_id] < MAX_MISSES and (found := next(guesses, None)):
                misses[hit.video_id] += not self._explains(hit.video_id, stretch.footage, *found)
                alignments -= 1
                tried.add(hit)
                waiting.append((hit, guesses))
        return tried

    def _guesses(self, stretch: Stretch, route: Route, hit: Hit) -> Iterator[tuple[Footage, Guess]]:
        self.findings.note(hit)
        wanted = partial(self.findings.wants, hit.video_id)
        if any(map(wanted, stretch.ticks)) and (other := self._open(hit.video_id)):
            for guess in Guesser(stretch, hit, other, wanted, self._settings).guesses(route):
                # Neighbouring chunks of one video often lead to the same guess.
                key = hit.video_id, guess.tick, guess.other_tick, guess.warp.round(1).tobytes()
                if key not in self._guessed:
                    self._guessed.add(key)
                    yield other, guess

    def _explains(self, video_id: str, mine: Footage, other: Footage, guess: Guess) -> bool:
        """Record what a guess leads to, and say whether that covers the guess's own moment."""
        for segment in self._verify(video_id, mine, other, guess):
            self.findings.add(video_id, segment)
        return not self.findings.wants(video_id, guess.tick)

    def _words_of(self, hits: set[Hit]) -> Array:
        opened = ((hit, other) for hit in hits if (other := self._open(hit.video_id)))
        return words_of([frame for hit, other in opened for frame in other.frames(hit.start_s, hit.end_s)])
