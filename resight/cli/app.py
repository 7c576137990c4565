"""The list of commands, and how their faults reach the user."""

from typing import Annotated

import typer

from resight.cli import access, admin, banks, consume, corrections, events, terminal, verdicts
from resight.cli.commands import Commands
from resight.cli.copies import duplicates
from resight.cli.demo import demo
from resight.cli.search import search
from resight.cli.serve import serve
from resight.cli.training import evaluate, train
from resight.cli.videos import delete, ingest, matches, render, show
from resight.errors import ResightError

app = Commands("resight", "Finds the videos that share an object or footage, and judges them against banks.")
for command in (
    *(demo, ingest, show, matches, duplicates, search, render, delete, corrections.dismiss),
    *(verdicts.verdicts, verdicts.decide, verdicts.hold, access.audit, access.history, evaluate, train),
    *(serve, consume.consume, events.submit, events.export),
    *(admin.doctor, admin.reindex, consume.migrate, admin.download_models),
    *(admin.backup, admin.restore, admin.expire, admin.compact),
):
    app.add(command)
for group in (banks.bank, access.token, consume.topics, events.dead_letters, corrections.faces):
    app.add_typer(group)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(version("resight"))
        raise typer.Exit


@app.callback()
def _resight(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def run() -> int | str | None:
    """Run the command in `sys.argv`, and return its exit status."""
    terminal.set_up()
    try:
        app(prog_name="resight")
    except ResightError as error:
        terminal.complain(str(error))
        return 1
    except SystemExit as ending:
        return ending.code
    return 0
