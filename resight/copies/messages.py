"""Between what the search for copies finds and the messages that tell of it."""

from resight.copies.recorded_copies import FoundCopy, copy_id
from resight.settings.copies import DiscountSettings
from resight.v1.match_pb2 import Changes, Copy, Segment
from resight.vision.copy_alignment import results

_DECIMALS = 3


def found_copy(
    video_id: str, copy: results.Copy, other_revision: int, settings: DiscountSettings
) -> FoundCopy:
    sides = [copy_message(side) for side in (copy, copy.reversed(video_id))]
    sides[0].match_id = sides[1].match_id = copy_id(video_id, copy.other_video_id)
    sides[1].score = sides[0].score
    whole_sides = sum(side.coverage >= settings.whole_coverage for side in sides)
    return FoundCopy(sides[0], sides[1], other_revision, whole_sides)


def copy_message(side: results.Copy) -> Copy:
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
