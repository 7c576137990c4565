"""Videos, matches and sightings, as people read them."""

from collections import Counter
from collections.abc import Iterable, Sequence

from resight.cli.cells import clock, some, span, word
from resight.cli.terminal import print_table, tell
from resight.library import Library
from resight.rendering.copy_summary import what_changed
from resight.v1.analysis_pb2 import Object
from resight.v1.match_pb2 import Copy, Matches
from resight.v1.search_pb2 import Sighting, Sightings
from resight.v1.video_pb2 import STATUS_DONE, STATUS_PARTIAL, Status, Video

COPY_HEADINGS = ("Copy with", "Its time", "Other's time", "Covers", "Of other", "First", "Changes")


def print_overview(library: Library, videos: Iterable[Video]) -> None:
    """A row for each video."""

    def row(video: Video) -> Sequence[str]:
        status = word(Status, video.status) + (f": {video.error}" if video.error else "")
        if not video.shots:
            return video.video_id, status
        majors = Counter(found.label for found in video.objects if found.major)
        labels = [label if count == 1 else f"{label} ×{count}" for label, count in majors.most_common()]
        matches = library.matches(video.video_id)
        others = list(dict.fromkeys(match.other_video_id for match in matches.objects))
        named = map(some, (labels, others, [copy.other_video_id for copy in matches.copies]))
        length = clock(video.duration_s)
        return video.video_id, status, length, str(len(video.shots)), *named

    headings = ("Video", "Status", "Length", "Shots", "Major objects", "Same objects in", "Same footage in")
    print_table(headings, map(row, videos))


def print_details(video: Video) -> None:
    """A video's shots and objects."""
    print_table(
        ("Shot", "Start", "End"),
        ((str(number), clock(shot.start_s), clock(shot.end_s)) for number, shot in enumerate(video.shots)),
    )
    majors_first = sorted(video.objects, key=lambda found: not found.major)
    print_table(
        ("Object", "Label", "Major", "First seen", "Last seen", "Shots"), map(_object_row, majors_first)
    )


def print_object_matches(all_matches: Iterable[Matches]) -> None:
    def rows(matches: Matches) -> list[Sequence[str]]:
        none = "no object matches" if matches.copies else "no matches"
        finished = matches.status in (STATUS_DONE, STATUS_PARTIAL)
        return [
            (
                matches.video_id,
                f"{match.label} {match.object_id}",
                match.other_video_id,
                f"{match.other_label} {match.other_object_id}",
                f"{match.score:.3f}",
                "yes" if match.confident else "no",
            )
            for match in matches.objects
        ] or [(matches.video_id, none if finished else word(Status, matches.status))]

    headings = ("Video", "Object", "Other video", "Other object", "Score", "Confident")
    print_table(headings, (row for matches in all_matches for row in rows(matches)))


def print_copies(all_matches: Iterable[Matches]) -> None:
    rows = ((matches.video_id, *copy_cells(copy)) for matches in all_matches for copy in matches.copies)
    print_table(("Video", *COPY_HEADINGS), rows)


def copy_cells(copy: Copy) -> Sequence[str]:
    return (
        copy.other_video_id,
        some([span(each.start_s, each.end_s) for each in copy.segments]),
        some([span(each.other_start_s, each.other_end_s) for each in copy.segments]),
        f"{copy.coverage:.0%}",
        f"{copy.other_coverage:.0%}",
        "other" if copy.first_video_id == copy.other_video_id else "this",
        what_changed(copy),
    )


def print_sightings(found: Sightings) -> None:
    def row(hit: Sighting) -> Sequence[str]:
        first, middle, last = (hit.boxes[at] for at in (0, len(hit.boxes) // 2, -1))
        box = ",".join(f"{side:.2f}" for side in (middle.x, middle.y, middle.w, middle.h))
        confident = "yes" if hit.confident else "no"
        return (
            found.query,
            hit.video_id,
            clock(first.time_s),
            clock(last.time_s),
            box,
            f"{hit.score:.3f}",
            confident,
        )

    headings = ("Example", "Video", "From", "To", "Box", "Score", "Confident")
    print_table(headings, [row(hit) for hit in found.hits] or [(found.query, "no sightings")])
    late = ", and ran out of time" if found.timed_out else ""
    tell(f"Examined {found.examined_chunks:,} of {found.total_chunks:,} chunks of video{late}.")


def _object_row(found: Object) -> Sequence[str]:
    times_s = [box.time_s for tracklet in found.tracklets for box in tracklet.boxes]
    shots = [str(shot) for shot in sorted({tracklet.shot for tracklet in found.tracklets})]
    major = "yes" if found.major else ""
    return found.object_id, found.label, major, clock(min(times_s)), clock(max(times_s)), some(shots)
