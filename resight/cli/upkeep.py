"""The commands that look after an installation's files: backup, restore, compact and download-models."""

from pathlib import Path
from typing import Annotated

import typer

from resight.cli import terminal
from resight.cli.options import Config, Data, Set, settings_from
from resight.operations.library import Library


def backup(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="Where to write it: new, or empty.")],
    data: Data = None,
    config: Config = None,
    assignments: Set = None,
) -> None:
    """Copy the data folder as it is at one moment, while other commands keep running."""
    from resight.operations.backups import back_up

    contents = back_up(settings_from(data, config, assignments), folder.expanduser())
    terminal.tell(
        f"Videos backed up to {folder}: {contents.videos:,}, of which {contents.pending:,} pending."
    )


def restore(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="What `resight backup` wrote.")],
    data: Data = None,
    config: Config = None,
    assignments: Set = None,
) -> None:
    """Check a backup, copy it into a new or empty data folder, and rebuild the index."""
    from resight.operations.backups import restore

    settings = settings_from(data, config, assignments)
    contents = restore(settings, folder.expanduser())
    terminal.tell(f"Videos restored to {settings.data}: {contents.videos:,}.")
    if contents.pending:
        terminal.tell(f"{contents.pending:,} were in hand at the time: ingest or submit those again.")


def compact(data: Data = None, config: Config = None, assignments: Set = None) -> None:
    """Clear the bytes of deleted videos from the data folder, while other commands keep running."""
    with Library(settings_from(data, config, assignments)) as library:
        left = library.compact()
    for store in left:
        terminal.tell(f"The {store} is on a server, which clears deleted bytes in its own time.")
    terminal.tell(f"Compacted {library.settings.data}.")


def download_models(data: Data = None, config: Config = None, assignments: Set = None) -> None:
    """Fetch the networks now, so that later commands work with HF_HUB_OFFLINE=1."""
    from resight.operations.download_models import download_models

    for source, folder in download_models(settings_from(data, config, assignments)):
        terminal.tell(f"{source} is in {folder}")
