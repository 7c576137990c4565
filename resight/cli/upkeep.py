"""The commands that look after what an installation stores, and its models."""

from pathlib import Path
from typing import Annotated

import typer

from resight.cli import terminal
from resight.cli.options import Json
from resight.library import Library
from resight.settings import Settings
from resight.v1.video_pb2 import Outcome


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
        terminal.tell(f"{contents.pending:,} were in hand at the time: ingest or submit those again.")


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


def download_models(settings: Settings) -> None:
    """Fetch the networks now, so that later commands work with HF_HUB_OFFLINE=1."""
    from resight.admin.download_models import download_models

    for source, folder in download_models(settings):
        terminal.tell(f"{source} is in {folder}")
