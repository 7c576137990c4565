"""The commands about descriptions: previewing one, and showing, adding to and undoing what it has learnt."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated

import typer

from resight.cli import terminal
from resight.cli.banks import Name
from resight.cli.commands import BoxText, Json, box_from
from resight.errors import PictureError, ResightError
from resight.identifiers import as_text
from resight.library import Library
from resight.moderation.texts import MAX_NAME, precision_of
from resight.rendering.wording import clock
from resight.v1.recognition_pb2 import Example
from resight.v1.search_pb2 import Sighting, Sightings
from resight.videos.admission import discover

Description = Annotated[str, typer.Argument(metavar="ENTRY", help="A description's words, or its id.")]
READING = "Reading uploads"
"""The first search by words shows this while it embeds the earlier uploads."""


def print_hits(groups: Iterable[tuple[str, Sequence[Sighting]]], heading: str) -> None:
    def row(name: str, hit: Sighting) -> Sequence[str]:
        start, keyframe, end = (clock(box.time_s) for box in hit.boxes)
        return name, hit.video_id, start, end, keyframe, f"{hit.score:.3f}", "yes" if hit.confident else "no"

    rows = [row(name, hit) for name, hits in groups for hit in hits]
    terminal.print_table((heading, "Video", "From", "To", "Keyframe", "Score", "Would flag"), rows)
    if not rows:
        terminal.tell("There is no video to compare with.")


def print_search(found: Sightings) -> None:
    print_hits([(found.query, found.hits)], "Words")
    if found.timed_out:
        terminal.tell(
            "Time ran out before every earlier upload was read. The next search goes on from there."
        )


def preview(
    library: Library,
    words: Annotated[str, typer.Option(metavar="TEXT", help='A description, such as "a gun".')],
    sheet: Annotated[Path | None, typer.Option(metavar="FILE", help="Draw the hits in this picture.")] = None,
    as_json: Json = False,
) -> None:
    """Show what a description would flag: its best and its borderline hits, and its share of the uploads."""
    with terminal.share_bar(READING) as progress:
        found = library.preview(words, progress)
    groups = ("Best", found.best), ("Borderline", found.borderline)
    if as_json:
        terminal.print_json(found)
    else:
        print_hits(groups, "Among the")
        flagged = f"{found.flagged_videos:,} of {found.examined_videos:,} videos"
        terminal.tell(f"It would flag {flagged}, or {found.flagged_share:.1%}.")
    if sheet:
        library.sightings_sheet([(None, Sightings(query=name, hits=hits)) for name, hits in groups], sheet)
        terminal.tell(f"Wrote {sheet}")


def teach(
    library: Library,
    name: Name,
    entry: Description,
    pictures: Annotated[list[Path], typer.Argument(metavar="PICTURE", help="Pictures, and folders of them.")],
    against: Annotated[bool, typer.Option("--against", help="They do not show what it describes.")] = False,
    box: BoxText = None,
    as_json: Json = False,
) -> None:
    """Give a description pictures to learn from, as it does from moderators' decisions."""
    [entry_id], part, added = library.banks.find(name, entry), box_from(box), []
    if not (paths := discover(pictures).paths):
        raise ResightError("found no picture files")
    for path in paths:
        try:
            picture, its_name = library.read_picture(path), as_text(path.name)[-MAX_NAME:]
            added.append(
                library.examples.add(entry_id, picture, positive=not against, box=part, name=its_name)
            )
        except PictureError as error:
            terminal.complain(f"{path}: {error}")
    library.banks.settle([entry_id])
    _print_examples(added, as_json, "None was added.")
    if len(added) < len(paths):
        raise typer.Exit(1)


def examples(library: Library, name: Name, entry: Description, as_json: Json = False) -> None:
    """List what a description has learnt from, and tell its precision so far."""
    [entry_id] = library.banks.find(name, entry)
    _print_examples(library.examples.listed(entry_id), as_json, "It has learnt from nothing.")
    terminal.tell(f"Precision so far: {precision_of(library.banks.entry(entry_id)) or 'no decisions'}.")


def forget(
    library: Library,
    name: Name,
    entry: Description,
    example_ids: Annotated[
        list[str] | None, typer.Argument(metavar="EXAMPLE", help="Its id, or its video's. By default all.")
    ] = None,
) -> None:
    """Undo what a description has learnt. Decisions stay, and undecided verdicts follow."""
    [entry_id] = library.banks.find(name, entry)
    count = library.examples.forget(entry_id, example_ids or None)
    library.banks.settle([entry_id])
    terminal.tell(f"Examples forgotten: {count:,}.")


def _print_examples(listed: Iterable[Example], as_json: bool, if_none: str) -> None:
    def row(each: Example) -> Sequence[str]:
        source = f"{each.video_id} at {clock(each.time_s)}" if each.video_id else each.name
        shows = "yes" if each.positive else "no"
        return each.example_id, source, shows, each.added_by, terminal.time_of(each.added_at)

    terminal.print_rows(listed, as_json, ("Example", "From", "Shows it", "Said by", "At (UTC)"), row, if_none)
