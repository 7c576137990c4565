"""The commands about videos: ingest, delete, show and render."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from resight.cli import tables, terminal
from resight.cli.commands import Ids, Json, answers
from resight.errors import ResightError
from resight.library import Library
from resight.rendering.wording import word
from resight.v1.video_pb2 import STATUS_DONE, STATUS_PARTIAL, Outcome, Status


def ingest(
    library: Library,
    paths: Annotated[list[Path], typer.Argument(metavar="PATH", readable=False, help="Files and folders.")],
    id_prefix: Annotated[str, typer.Option(metavar="TEXT", help="Put before each path to make its id.")] = "",
    replace: Annotated[
        bool, typer.Option("--replace", help="Replace videos whose bytes have changed.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Find the shots, objects and matches of video files.

    A bad file stops nothing else, and makes the exit status 1. After an interruption, the same command
    carries on.
    """
    outcomes = ingest_and_report(library, paths, as_json, id_prefix=id_prefix, replace=replace)
    if any(outcome.status != STATUS_DONE for outcome in outcomes):
        raise typer.Exit(1)


def ingest_and_report(
    library: Library, paths: Sequence[Path], as_json: bool, id_prefix: str = "", replace: bool = False
) -> list[Outcome]:
    tally: Counter[str] = Counter()
    with terminal.progress_bar("Ingesting") as advance:

        def report(outcome: Outcome, total: int) -> None:
            status = "already in" if outcome.unchanged else word(Status, outcome.status)
            tally[status] += 1
            advance(tally.total() / total, f"{tally.total()} of {total}")
            if as_json:
                terminal.print_json(outcome)
            elif outcome.status != STATUS_DONE:
                terminal.tell(
                    f"{outcome.video_id}: {status}: {outcome.error or 'another request overtook this one'}"
                )
            elif not terminal.has_progress_bar() and not outcome.unchanged:
                terminal.tell(f"{outcome.video_id}: {status} ({tally.total()} of {total})")

        outcomes = library.ingest(paths, id_prefix=id_prefix, replace=replace, progress=report)
    if not outcomes:
        raise ResightError("found no video files")

    # Only now, because a video's matches include the videos that came after it.
    analysed = [outcome.video_id for outcome in outcomes if outcome.status in (STATUS_DONE, STATUS_PARTIAL)]
    if analysed and not as_json:
        with answers(library, analysed, library.show) as videos:
            tables.print_overview(library, videos)
    terminal.tell_tally(tally)
    return outcomes


def delete(
    library: Library, ids: Annotated[list[str], typer.Argument(metavar="ID")], as_json: Json = False
) -> None:
    """Erase videos and all that came from them. Their own files are left alone."""
    with answers(library, ids, library.delete) as outcomes:
        for outcome in outcomes:
            if as_json:
                terminal.print_json(outcome)
            else:
                terminal.tell(f"Deleted {outcome.video_id}")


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


def render(
    library: Library,
    video_id: Annotated[str, typer.Argument(metavar="ID")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The MP4 to write.")] = Path(
        "resight-render.mp4"
    ),
) -> None:
    """Write a video with its boxes drawn on, and its major objects labelled."""
    with terminal.share_bar("Rendering") as progress:
        library.render(video_id, output, progress)
    terminal.tell(f"Wrote {output}")
