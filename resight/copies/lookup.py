"""Checks a video, once its chunks are in the index, for copies among everything stored."""

import time
from collections.abc import Sequence
from dataclasses import replace

from resight.copies import groups
from resight.copies.recorded_copies import FoundCopy, copy_id
from resight.copies.stored_footage import open_footage
from resight.copies.stored_sound import compare_sound, is_one_still, sounding_alike
from resight.errors import StoreError
from resight.matches import dismissals
from resight.settings.copies import CopySettings, DiscountSettings
from resight.storage.catalog import chunks, outlines
from resight.storage.catalog.analyses import played_s
from resight.storage.stores import Stores
from resight.v1.match_pb2 import Changes, Copy, Segment
from resight.v1.sound_pb2 import (
    SOUND_MATCH_DIFFERENT,
    SOUND_MATCH_MUTED,
    SOUND_MATCH_SAME,
    SOUND_MATCH_SILENT,
)
from resight.v1.stored_pb2 import Outline
from resight.vision.copy_alignment import results
from resight.vision.copy_alignment.candidates import ChunkHit
from resight.vision.copy_alignment.finder import find_copies
from resight.vision.copy_alignment.footage import Footage
from resight.vision.copy_alignment.results import AlignedCopy
from resight.vision.local_features.chunks import SparseVector

_DECIMALS = 3

MAX_EXACT_DUPLICATES = 5
"""A video records this many of the latest videos with the same bytes, beside the earliest."""
VIRAL_REFRESH_S = 60.0
"""The list of viral groups is kept this long, since making it counts every chunk."""


class CopyChecker:
    """Finds the copies of one stored video among all the others. Threads may share it."""

    def __init__(self, settings: CopySettings, stores: Stores) -> None:
        self._settings, self._stores = settings, stores
        self._viral: tuple[float, list[str]] = float("-inf"), []

    def __call__(self, video_id: str, footage: Footage | None = None) -> list[FoundCopy]:
        """The copies to record, the longest first but for groups' earliest videos, which lead. Blocks.

        A caller that has the video's `footage` open passes it on, so that less is decoded again.
        """
        catalog, limits = self._stores.catalog, self._settings.groups
        upload = outlines.outline_of(catalog, video_id)
        if upload is None:
            return []
        exact_duplicates = outlines.with_same_bytes(
            catalog, video_id, upload.media.sha256, MAX_EXACT_DUPLICATES
        )
        found = {
            duplicate: self._identical(upload, duplicate, revision)
            for duplicate, revision in exact_duplicates.items()
        }
        footage = footage or open_footage(upload, self._stores)
        checked = self._compared(upload, footage)
        if None in checked.values() and (alike := sounding_alike(upload, self._stores)):
            # Other episodes with its cover may have taken every place, and left out its true copies.
            checked |= self._compared(upload, footage, alike)
        found |= {other_id: copy for other_id, copy in checked.items() if copy}
        earliest = groups.earliest_of(catalog, found) if found else {}
        ranked = sorted(
            found, key=lambda each: (earliest.get(each, each) != each, -found[each].ours.coverage)
        )
        return [found[each] for each in ranked[: limits.copies_per_video]]

    def _identical(self, upload: Outline, duplicate: str, revision: int) -> FoundCopy:
        """The same bytes are a copy, however short or blank."""
        whole = AlignedCopy.whole(duplicate, played_s(upload.media))
        found = found_copy(upload.upload.video_id, whole, revision, self._settings.discounts)
        found.ours.identical = found.theirs.identical = True
        if upload.media.HasField("sound"):
            sound = SOUND_MATCH_SAME if upload.media.sound.tracks else SOUND_MATCH_SILENT
            found.ours.sound = found.theirs.sound = sound
        return found

    def _compared(
        self, upload: Outline, footage: Footage, within: Sequence[str] = ()
    ) -> dict[str, FoundCopy | None]:
        """Describe each video that shares footage, or give None if that is one still under other sound."""
        found: dict[str, FoundCopy | None] = {}
        for copy, other in self._check(upload.upload.video_id, footage, within):
            other_id, revision = copy.other_video_id, other.upload.revision
            if other.media.sha256 == upload.media.sha256:
                found[other_id] = self._identical(upload, other_id, revision)
                continue
            both = found_copy(upload.upload.video_id, copy, revision, self._settings.discounts)
            both.ours.sound = both.theirs.sound = compare_sound(copy, upload, other, self._stores.blobs)
            if not is_one_still(copy, upload) or both.ours.sound not in (
                SOUND_MATCH_DIFFERENT,
                SOUND_MATCH_MUTED,
            ):
                found[other_id] = both
            elif both.ours.sound == SOUND_MATCH_MUTED:  # a bare cover must not join all episodes in one group
                found[other_id] = replace(both, whole_sides=0)
            else:
                found[other_id] = None
        return found

    def _check(
        self, video_id: str, footage: Footage, within: Sequence[str]
    ) -> list[tuple[AlignedCopy, Outline]]:
        """Each copy with the other video's outline. It starts again without a video that goes meanwhile."""
        catalog = self._stores.catalog
        dismissed = dismissals.dismissed_with(catalog, video_id)
        opened: dict[str, Outline | None] = {}

        def open_other(other: str) -> Footage | None:
            if other not in opened:
                opened[other] = None if other in dismissed else outlines.outline_of(catalog, other)
            return (outline := opened[other]) and open_footage(outline, self._stores)

        while True:
            try:
                found = find_copies(
                    footage,
                    lambda query, count, only: self._lookup(video_id, query, count, only or within),
                    open_other,
                    self._settings,
                    viral_ids=[each for each in self._viral_ids() if each != video_id and not within],
                )
            except StoreError:
                gone = [
                    each
                    for each, held in opened.items()
                    if held and held != outlines.outline_of(catalog, each)
                ]
                if not gone:
                    raise
                opened.update(dict.fromkeys(gone))
            else:
                return [(copy, other) for copy in found if (other := opened[copy.other_video_id])]

    def _lookup(self, video_id: str, query: SparseVector, count: int, only: Sequence[str]) -> list[ChunkHit]:
        scores = dict(self._stores.chunk_index().best(query, count, within=only, outside=video_id))
        return [
            ChunkHit(record.video_id, record.start_s, record.end_s, scores[record.chunk_id], earliest_id)
            for record, earliest_id in (
                chunks.with_groups(self._stores.catalog, list(scores)) if scores else ()
            )
        ]

    def _viral_ids(self) -> list[str]:
        now = time.monotonic()
        if now - self._viral[0] >= VIRAL_REFRESH_S:
            self._viral = now, groups.viral(self._stores.catalog)
        return self._viral[1]


def found_copy(
    video_id: str, copy: results.AlignedCopy, other_revision: int, settings: DiscountSettings
) -> FoundCopy:
    """Describe a copy from both of its sides, ready to be recorded."""
    sides = [copy_message(side) for side in (copy, copy.reversed(video_id))]
    sides[0].match_id = sides[1].match_id = copy_id(video_id, copy.other_video_id)
    sides[1].score = sides[0].score
    whole_sides = sum(side.coverage >= settings.whole_coverage for side in sides)
    return FoundCopy(sides[0], sides[1], other_revision, whole_sides)


def copy_message(side: results.AlignedCopy) -> Copy:
    """Turn one side of a copy into its message."""
    changes = side.changes
    return Copy(
        other_video_id=side.other_video_id,
        score=round(side.score, _DECIMALS),
        segments=(
            Segment(
                start_s=round(each.start_s, _DECIMALS),
                end_s=round(each.end_s, _DECIMALS),
                other_start_s=round(each.other_start_s, _DECIMALS),
                other_end_s=round(each.other_end_s, _DECIMALS),
                backwards=bool(each.changes.backwards),
                inconclusive=each.inconclusive,
            )
            for each in side.segments
        ),
        coverage=round(min(side.coverage, 1), _DECIMALS),
        other_coverage=round(min(side.other_coverage, 1), _DECIMALS),
        changes=Changes(
            mirrored=bool(changes.mirrored),
            turn_degrees=changes.turn_degrees,
            cropped=bool(changes.cropped),
            inset=bool(changes.inset),
            speed=round(changes.speed, 2),
            backwards=bool(changes.backwards),
            negative=changes.negative,
            frozen=changes.frozen,
        ),
    )
