"""Checks uploads against banked videos, where a miss costs more than between uploads.

So more is looked for: negatives, higher ratios of speed, and single moments. Nothing is discounted but the
entry's cards, and what is in doubt is kept as inconclusive.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from itertools import chain

import numpy as np

from resight.settings.copies import CopySettings
from resight.video.results import STRIP_RATE
from resight.vision.copy_alignment.candidates import HitLimits, Lookup, brief_shots, stretches
from resight.vision.copy_alignment.discounts import MAX_CARD_S, SLACK_S, Span, card_spans, is_packaging
from resight.vision.copy_alignment.finder import HELD_VIDEOS, CopySearch
from resight.vision.copy_alignment.footage import Footage, Negative
from resight.vision.copy_alignment.hypotheses import Hypothesis, closer_hypothesis
from resight.vision.copy_alignment.moments import match_moments
from resight.vision.copy_alignment.perceptual_hashes import BANK_HASH_STEP
from resight.vision.copy_alignment.results import AlignedCopy, Segment
from resight.vision.copy_alignment.stills import is_near_still, moving_share, shows
from resight.vision.copy_alignment.verification import BRIEF_S, PairVerifier

BLINK_S = 2 / STRIP_RATE
"""A shorter shot may have no thumbnail to itself."""
ONLY_A_CARD = 0.9
"""An upload of which an entry's card is this share shows it for its own sake."""
MIN_DOUBTFUL_MOTION = 0.86
"""The correlation of what moves that a brief, retimed or backwards segment needs to be conclusive."""
MOVING_CAMERA = 0.5
"""If this share of the picture moves, the camera travels, and nobody repeats that. Shaking moves less."""

Open = Callable[[str], Footage | None]

MAX_SPEED = 4.0
"""A copy of a banked video may run this many times faster or slower."""
ENTRY_HITS = HitLimits(upright=4, other=1)
"""Fewer hits do among entries than among uploads, since an entry that matches gives up its place."""


def find_entries(
    upload: Footage, lookup: Lookup, open_entry: Open, settings: CopySettings, hits: HitLimits = ENTRY_HITS
) -> list[AlignedCopy]:
    """The banked videos that an upload shows, in order of id. Blocks while it works."""
    return _find(upload, lookup, open_entry, settings, hits, is_entry=False)


def find_uploads(
    entry: Footage, lookup: Lookup, open_upload: Open, settings: CopySettings
) -> list[AlignedCopy]:
    """The uploads that show a banked video, in order of id, each copy as the banked video sees it."""
    return _find(entry, lookup, open_upload, settings, HitLimits(), is_entry=True)


def _find(
    footage: Footage,
    lookup: Lookup,
    open_other: Open,
    settings: CopySettings,
    hits: HitLimits,
    *,
    is_entry: bool,
) -> list[AlignedCopy]:
    """Whichever is looked up, the upload is aligned to the entry, so the order of arrival matters little."""
    pairs = defaultdict[str, _BankedPair](lambda: _BankedPair(settings))

    def verify(video_id: str, mine: Footage, other: Footage, hypothesis: Hypothesis) -> list[Segment]:
        if is_entry:
            return [each.reversed() for each in pairs[video_id].verify(other, mine, hypothesis.reversed())]
        return pairs[video_id].verify(mine, other, hypothesis)

    open_other = lru_cache(HELD_VIDEOS)(open_other)
    check = CopySearch(
        footage.ticks,
        lookup,
        open_other,
        verify,
        settings.candidates,
        hits,
    )
    for view in footage, Negative(footage):
        for stretch in chain(
            stretches(view, settings.candidates.stretch_s, BANK_HASH_STEP), brief_shots(view, BANK_HASH_STEP)
        ):
            check.search(stretch)

    copies = []
    for video_id, pair in sorted(pairs.items()):
        segments = check.findings.segments[video_id]
        if not (other := open_other(video_id)):
            continue
        if not is_entry:
            copies.append(pair.copy(video_id, segments, footage, other))
        elif copy := pair.copy(video_id, [each.reversed() for each in segments], other, footage):
            copies.append(copy.reversed(video_id))
    return [copy for copy in copies if copy]


class _BankedPair:
    """An upload and an entry. Every segment here is on the upload's clock."""

    def __init__(self, settings: CopySettings) -> None:
        self._pair = PairVerifier(MAX_SPEED)
        self._discounts = settings.discounts.model_copy(update={"max_bumper_s": MAX_CARD_S})
        self._inconclusive: list[Segment] = []

    def verify(self, upload: Footage, entry: Footage, hypothesis: Hypothesis) -> list[Segment]:
        """Return the conclusive segments. The rest are kept apart, as a later hypothesis may do better."""
        self._inconclusive += self._in_blinks(upload, entry, hypothesis)
        refined = self._pair.refine(upload, entry, hypothesis)
        if not refined and (closer := closer_hypothesis(upload, entry, hypothesis)):
            refined = self._pair.refine(upload, entry, closer)
        if not refined:
            return []
        conclusive = []
        for segment, homography in self._pair.align(upload, entry, refined):
            if _may_be_a_repetition(segment, upload) or (
                is_near_still(segment, upload, entry) and not shows(segment, homography, upload, entry)
            ):
                self._inconclusive.append(replace(segment, inconclusive=True))
            else:
                conclusive.append(segment)
        # A still segment may yet be dropped, if the two turn out to be takes of one scene.
        lasting = chain((each for each in conclusive if each.moves), self._inconclusive)
        if not any(hypothesis.tick in each.ticks for each in lasting) and (
            moments := match_moments(upload, entry, refined)
        ):
            self._inconclusive.append(moments)
        return conclusive

    def copy(
        self, video_id: str, conclusive: Sequence[Segment], upload: Footage, entry: Footage
    ) -> AlignedCopy | None:
        """What counts of all that was found."""
        copy_of = partial(AlignedCopy.of, video_id, footage=upload, other=entry)
        if not (found := self._with_inconclusive(conclusive if self._pair.is_proved_by(conclusive) else [])):
            return None
        cards = card_spans(entry)
        if segments := [each for each in found if not any(_is_within(each, card) for card in cards)]:
            # What would not make two uploads copies may be a channel's intro, or a stock picture.
            proved = copy_of([each for each in segments if not each.inconclusive])
            if not is_packaging(proved, upload, entry, self._discounts):
                return copy_of(segments)
        elif copy_of(found).coverage < ONLY_A_CARD:
            return None
        return copy_of([replace(each, inconclusive=True) for each in segments or found])

    def _in_blinks(self, upload: Footage, entry: Footage, hypothesis: Hypothesis) -> Iterator[Segment]:
        """Compare by its keyframe any shot at the hypothesis that the strip blends with its neighbours."""
        starts_s, ends_s = upload.cuts_s[:-1], upload.cuts_s[1:]
        near = (starts_s * STRIP_RATE < hypothesis.tick + 2) & (ends_s * STRIP_RATE > hypothesis.tick - 1)
        for at in np.flatnonzero(near & (ends_s - starts_s < BLINK_S)):
            start_s, end_s = float(starts_s[at]), float(ends_s[at])
            for snapshot in map(upload.snapshot, upload.keyframes((start_s + end_s) / 2)[:1]):
                refined = self._pair.refine(snapshot, entry, replace(hypothesis, tick=0))
                if refined and (found := match_moments(snapshot, entry, refined)):
                    changes = replace(
                        found.changes, frozen=False, negative=upload.is_negative != entry.is_negative
                    )
                    yield replace(found, start_s=start_s, end_s=end_s, changes=changes)

    def _with_inconclusive(self, conclusive: Sequence[Segment]) -> list[Segment]:
        """Add the longest inconclusive segment for each part of the upload that has no other."""
        segments = list(conclusive)
        for segment in sorted(self._inconclusive, key=lambda each: -each.length_s):
            middle_s = (segment.start_s + segment.end_s) / 2
            if not any(each.start_s <= middle_s <= each.end_s for each in segments):
                segments.append(segment)
        return segments


def _may_be_a_repetition(segment: Segment, upload: Footage) -> bool:
    """Before a fixed camera one push-up is much like the next, if it is brief, retimed or backwards."""
    changes = segment.changes
    is_doubtful = segment.length_s < BRIEF_S[1] or changes.speed != 1 or changes.backwards
    is_rough = segment.motion is not None and segment.motion < MIN_DOUBTFUL_MOTION
    return is_doubtful and is_rough and moving_share(segment.ticks, upload) < MOVING_CAMERA


def _is_within(segment: Segment, card: Span) -> bool:
    """A segment may pass the card's shot boundary a little, as a fade does."""
    start_s, end_s = card
    overhang_s = max(start_s - segment.other_start_s, segment.other_end_s - end_s)
    return overhang_s <= min(SLACK_S, (segment.other_end_s - segment.other_start_s) / 2)
