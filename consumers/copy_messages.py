"""Between what the search for copies finds and the messages that tell of it."""

from resight.copies import results
from resight.settings.copies import DiscountSettings
from resight.storage.catalog.copies import FoundCopy, copy_id
from resight.v1.match_pb2 import Changes, Copy, Segment

_DECIMALS = 3


def found_copy(
    video_id: str, copy: results.Copy, other_revision: int, settings: DiscountSettings
) -> FoundCopy:
    sides = [_message(side, video_id, copy) for side in (copy, copy.reversed(video_id))]
    whole_sides = sum(side.coverage >= settings.whole_coverage for side in sides)
    return FoundCopy(sides[0], sides[1], other_revision, whole_sides)


def _message(side: results.Copy, video_id: str, found: results.Copy) -> Copy:
    changes = side.changes
    return Copy(
        match_id=copy_id(video_id, found.other_video_id),
        other_video_id=side.other_video_id,
        score=round(found.score, _DECIMALS),
        segments=(
            Segment(
                start_s=round(each.start_s, _DECIMALS),
                end_s=round(each.end_s, _DECIMALS),
                other_start_s=round(each.other_start_s, _DECIMALS),
                other_end_s=round(each.other_end_s, _DECIMALS),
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
        ),
    )
