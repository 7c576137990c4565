"""The command that lists the groups of copies."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Annotated

import typer

from resight.cli import terminal
from resight.cli.commands import Json
from resight.cli.tables import COPY_HEADINGS, copy_cells
from resight.library import Library
from resight.v1.match_pb2 import CopyGroup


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
        terminal.print_table(("Group", "Video", *COPY_HEADINGS), _rows(library.duplicates()))
    if sheet:
        terminal.tell(f"Wrote {sheet}")


def _rows(groups: Iterable[CopyGroup]) -> Iterator[Sequence[str]]:
    number = 0
    for number, group in enumerate(groups, 1):
        yield f"{number} (in part)" if group.partial else str(number), group.videos[0].video_id
        yield from (("", each.video_id, *copy_cells(each.copy)) for each in group.videos[1:])
    if not number:
        terminal.tell("No video is a copy of another.")
