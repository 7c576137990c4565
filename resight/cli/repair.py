"""The commands that check and repair the stores: doctor and reindex."""

import json
from dataclasses import asdict
from typing import Annotated

import typer

from resight.cli import terminal
from resight.cli.options import Json
from resight.library import Library
from resight.settings import Settings


def reindex(
    library: Library,
    from_scratch: Annotated[bool, typer.Option("--from-scratch", help="Drop the collections first.")] = False,
    rematch: Annotated[
        bool,
        typer.Option(
            "--rematch", help="Find every video's matches and copies again, and check it against the banks."
        ),
    ] = False,
) -> None:
    """Rebuild the index from the catalog and the blobs, while lookups keep working.

    If the settings name another model than the stored videos', they are embedded and matched again.
    After an interruption, the same command without --from-scratch carries on.
    """
    totals: dict[str, int] = {}
    with terminal.progress_bar("Reindexing") as show:

        def report(step: str, done: int) -> None:
            totals[step] = done
            show(None, f"{done:,} {step}")

        library.reindex(from_scratch=from_scratch, rematch=rematch, progress=report)
    for step, done in totals.items():
        terminal.tell(f"{done:,} {step}.")
    terminal.tell("The index agrees with the catalog.")


def doctor(
    settings: Settings,
    every_video: Annotated[
        bool, typer.Option("--all", help="Read the blobs of every video, and not a sample.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Check each configured part, and name what is wrong. Any fault makes the exit status 1."""
    from resight.admin.doctor import examine
    from resight.api.server import check_settings

    well = True
    for finding in examine(settings, {"api": check_settings}, every_video):
        well &= finding.ok
        line = f"{'ok' if finding.ok else 'FAULT':5}  {finding.part}: {finding.detail}"
        print(json.dumps(asdict(finding)) if as_json else terminal.printable(line), flush=True)
    if not well:
        raise typer.Exit(1)
