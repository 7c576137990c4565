"""The demo command."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from resight.cli import tables, terminal
from resight.cli.changes import ingest_and_report
from resight.cli.options import Config, Json, Set, settings_from
from resight.operations.library import Library
from resight.v1.video_pb2 import STATUS_DONE


def demo(
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="For the clips and the contact sheet.")
    ] = Path("resight-demo"),
    as_json: Json = False,
    data: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The data folder. [default: one in the output folder]")
    ] = None,
    config: Config = None,
    assignments: Set = None,
) -> None:
    """Make a few clips, find what they have in common, and draw it."""
    from resight.operations.demo import make_clips

    settings = settings_from(data or output / "data", config, assignments)
    if data is None:  # the demo's clips stay out of the user's own stores
        settings = settings.model_copy(update={"catalog": None, "index": None, "blobs": None})
    terminal.tell(f"Making clips in {output / 'clips'}")
    clips = make_clips(output / "clips")
    sheet = output / "matches.jpg"
    with Library(settings) as library:
        outcomes = ingest_and_report(library, clips, as_json, replace=True)
        if any(outcome.status != STATUS_DONE for outcome in outcomes):
            raise typer.Exit(1)
        ids = [outcome.video_id for outcome in outcomes]
        if not as_json:
            tables.print_matches(map(library.matches, ids))
        library.contact_sheet(ids, sheet)
    terminal.tell(f"What matched is drawn in {sheet}")
    terminal.tell(f"Next, try: {shlex.join(['resight', 'show', ids[0], '--data', str(settings.data)])}")
