"""The commands that check, repair, back up and tidy an installation."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from resight.admin import setup
from resight.cli import terminal
from resight.cli.commands import Json
from resight.library import Library
from resight.settings import Settings
from resight.v1.video_pb2 import Outcome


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


def backup(
    settings: Settings,
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="Where to write it: new, or empty.")],
) -> None:
    """Copy the data folder as it is at one moment, while other commands keep running."""
    from resight.admin.backups import back_up

    contents = back_up(settings, folder.expanduser())
    terminal.tell(
        f"Videos backed up to {folder}: {contents.videos:,}, of which {contents.pending:,} pending."
    )


def restore(
    settings: Settings,
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="What `resight backup` wrote.")],
) -> None:
    """Check a backup, copy it into a new or empty data folder, and rebuild the index."""
    from resight.admin.backups import restore

    contents = restore(settings, folder.expanduser())
    terminal.tell(f"Videos restored to {settings.data}: {contents.videos:,}.")
    if contents.pending:
        terminal.tell(f"{contents.pending:,} were being processed at the time: ingest or submit those again.")


def expire(
    library: Library,
    days: Annotated[
        float | None, typer.Option(metavar="N", help="The age that is too old. [default: retention.days]")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List them, and erase nothing.")] = False,
    as_json: Json = False,
) -> None:
    """Erase the videos that arrived too long ago. Bank entries, and what is on hold, stay."""

    def report(outcome: Outcome) -> None:
        if as_json:
            terminal.print_json(outcome)
        else:
            print(terminal.printable(outcome.video_id))

    count = library.expire(days, dry_run=dry_run, progress=report)
    terminal.tell(f"Videos {'to erase' if dry_run else 'erased'}: {count:,}.")


def compact(library: Library) -> None:
    """Clear the bytes of deleted videos from the data folder, while other commands keep running."""
    left = library.compact()
    for store in left:
        terminal.tell(f"The {store} is on a server, which clears deleted bytes in its own time.")
    terminal.tell(f"Compacted {library.settings.data}.")


def download_models(
    settings: Settings,
    words: Annotated[
        bool, typer.Option("--words", help="Also the network for descriptions: 813 MB.")
    ] = False,
) -> None:
    """Fetch the networks now, so that later commands work with HF_HUB_OFFLINE=1."""
    for source, folder in setup.download_models(settings, words):
        terminal.tell(f"{source} is in {folder}")


def migrate(settings: Settings) -> None:
    """Create the catalog, or bring it to this version's format. Any other command would do so too."""
    terminal.tell(f"The catalog is at format {setup.migrate(settings)}.")
