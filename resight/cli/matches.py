"""The commands about what videos share: matches, related, duplicates, search, dismiss and faces."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from functools import partial
from itertools import tee
from pathlib import Path
from typing import Annotated, Any

import typer

from resight.cli import descriptions, tables, terminal
from resight.cli.commands import BoxText, Commands, Ids, Json, answers, box_from
from resight.cli.tables import COPY_HEADINGS, copy_cells
from resight.errors import PictureError, RequestError, UnknownVideoError
from resight.library import Library
from resight.matches import related as related_lists
from resight.rendering.wording import word
from resight.v1.match_pb2 import CopyGroup
from resight.v1.video_pb2 import STATUS_DONE, STATUS_PARTIAL, Status
from resight.v1.video_service_pb2 import RelatedVideos

MAX_TOP = 10_000
faces = Commands("faces", "Look after face vectors.")


def matches(
    library: Library,
    ids: Ids = None,
    top: Annotated[
        int | None,
        typer.Option(min=1, max=MAX_TOP, metavar="K", help="Each major object's K best, confident or not."),
    ] = None,
    withheld_too: Annotated[
        bool, typer.Option("--all", help="Name private and flagged videos too, as no recommendation does.")
    ] = False,
    as_json: Json = False,
) -> None:
    """List the other videos that show the same objects, or the same footage."""
    with answers(library, ids, partial(library.matches, top=top, withheld_too=withheld_too)) as found:
        if as_json:
            for each in found:
                terminal.print_json(each)
        else:
            for_objects, for_copies = tee(found)
            tables.print_object_matches(for_objects)
            tables.print_copies(for_copies)


def related(
    library: Library,
    ids: Ids = None,
    top: Annotated[
        int, typer.Option(min=1, max=related_lists.MAX_TOP, metavar="K", help="The most videos to give.")
    ] = related_lists.DEFAULT_TOP,
    as_json: Json = False,
) -> None:
    """List what to recommend beside a video: videos with an identical object, and then similar ones."""
    with answers(library, ids, partial(library.related, top=top)) as found:
        if as_json:
            for each in found:
                terminal.print_json(each)
        else:
            rows = (row for each in found for row in _related_rows(each))
            terminal.print_table(("Video", "Related video", "Score", "Why"), rows)


def _related_rows(found: RelatedVideos) -> list[Sequence[str]]:
    is_finished = found.status in (STATUS_DONE, STATUS_PARTIAL)
    return [
        (
            found.video_id,
            each.video_id,
            f"{each.score:.3f}",
            f"the same {each.reason.label}" if each.identical_object else "looks similar",
        )
        for each in found.related
    ] or [(found.video_id, "none" if is_finished else word(Status, found.status))]


def duplicates(
    library: Library,
    sheet: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also draw aligned frames, as .jpg, .png or .webp.")
    ] = None,
    as_json: Json = False,
) -> None:
    """List the groups of videos that are copies of each other, the earliest first."""
    if sheet:
        library.copies_sheet(library.duplicates(), sheet)
    if as_json:
        for group in library.duplicates():
            terminal.print_json(group)
    else:
        terminal.print_table(("Group", "Video", *COPY_HEADINGS), _group_rows(library.duplicates()))
    if sheet:
        terminal.tell(f"Wrote {sheet}")


def _group_rows(groups: Iterable[CopyGroup]) -> Iterator[Sequence[str]]:
    number = 0
    for number, group in enumerate(groups, 1):
        yield f"{number} (in part)" if group.partial else str(number), group.videos[0].video_id
        yield from (("", each.video_id, *copy_cells(each.copy)) for each in group.videos[1:])
    if not number:
        terminal.tell("No video is a copy of another.")


def _date(text: str) -> datetime:
    try:
        return datetime.fromisoformat(text.strip())
    except ValueError:
        raise typer.BadParameter("write a date as 2026-03-31, or a time as 2026-03-31T18:00+02:00") from None


def search(
    library: Library,
    pictures: Annotated[
        list[str] | None, typer.Argument(metavar="PICTURE", help="With --at, a stored video's id.")
    ] = None,
    words: Annotated[
        list[str] | None,
        typer.Option(metavar="TEXT", help="A description, in place of pictures. Repeatable."),
    ] = None,
    top: Annotated[int, typer.Option(min=1, max=1000, metavar="K", help="The most hits to give.")] = 100,
    box: BoxText = None,
    at: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", help="Take the example from a stored video at this time."),
    ] = None,
    video: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Only this video. Repeatable.")
    ] = None,
    uploader: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Only this uploader's videos. Repeatable.")
    ] = None,
    since: Annotated[
        datetime | None, typer.Option(parser=_date, metavar="DATE", help="Only uploads from then on (UTC).")
    ] = None,
    before: Annotated[
        datetime | None, typer.Option(parser=_date, metavar="DATE", help="Only uploads before then (UTC).")
    ] = None,
    deadline: Annotated[
        float | None, typer.Option(min=0, metavar="SECONDS", help="For each picture. [default: none]")
    ] = None,
    sheet: Annotated[Path | None, typer.Option(metavar="FILE", help="Draw the hits in this picture.")] = None,
    as_json: Json = False,
) -> None:
    """Find where the thing in each picture appears, in time and space, or rank the videos by words."""
    if bool(pictures) == bool(words) or (words and (box or at is not None)):
        raise typer.BadParameter("give either pictures, or --words without --box and --at")
    part, searches, refused = box_from(box), [], False
    only: dict[str, Any] = {
        "videos": video or (),
        "uploaders": uploader or (),
        "since": since,
        "before": before,
    }
    for query in pictures or words or ():
        try:
            if words:
                with terminal.share_bar(descriptions.READING) as progress:
                    found = library.search_words(
                        query, top=top, deadline_s=deadline, progress=progress, **only
                    )
            else:
                found = library.search(query, box=part, at_s=at, top=top, deadline_s=deadline, **only)
        except (PictureError, RequestError, UnknownVideoError) as error:
            terminal.complain(f"{query}: {error}")
            refused = True
            continue
        if as_json:
            terminal.print_json(found)
        else:
            (descriptions.print_search if words else tables.print_sightings)(found)
        if sheet:
            searches.append((None if words else library.example(query, box=part, at_s=at), found))
    if searches and sheet:
        library.sightings_sheet(searches, sheet)
        terminal.tell(f"Wrote {sheet}")
    if refused:
        raise typer.Exit(1)


def dismiss(
    library: Library,
    video_id: Annotated[str, typer.Argument(metavar="A")],
    other_video_id: Annotated[str, typer.Argument(metavar="B")],
) -> None:
    """Retract the object matches and the copy between two videos. No replay or reindex restores them."""
    count = library.dismiss(video_id, other_video_id)
    terminal.tell(f"Retracted {count}. {video_id} and {other_video_id} will not be matched again.")


@faces.add
def purge(library: Library) -> None:
    """Erase every face vector. Workers that have faces on go on making new ones."""
    library.purge_faces()
    terminal.tell("No face vector is left. `resight reindex --rematch` drops the matches that rested on one.")
