"""The commands that change nothing: show, matches and render."""

from functools import partial
from itertools import tee
from pathlib import Path
from typing import Annotated

import typer

from resight.cli import tables, terminal
from resight.cli.each import answers
from resight.cli.options import Ids, Json
from resight.library import Library

MAX_TOP = 10_000


def show(library: Library, ids: Ids = None, as_json: Json = False) -> None:
    """Show the shots and objects that were found."""
    with answers(library, ids, library.show) as videos:
        if not ids and not as_json:
            tables.print_overview(library, videos)
            return
        for video in videos:
            if as_json:
                terminal.print_json(video)
            else:
                tables.print_overview(library, [video])
                tables.print_details(video)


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


def render(
    library: Library,
    video_id: Annotated[str, typer.Argument(metavar="ID")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The MP4 to write.")] = Path(
        "resight-render.mp4"
    ),
) -> None:
    """Write a video with its boxes and object ids drawn on."""
    with terminal.progress_bar("Rendering") as advance:
        library.render(video_id, output, lambda share: advance(share, f"{share:.0%}"))
    terminal.tell(f"Wrote {output}")
