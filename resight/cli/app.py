"""The list of commands, and how their faults reach the user."""

from typing import Annotated

import typer

from resight.cli import access, banks, consume, corrections, events, repair, terminal, upkeep, verdicts
from resight.cli.changes import delete, ingest
from resight.cli.commands import Commands
from resight.cli.copies import duplicates
from resight.cli.demo import demo
from resight.cli.evaluate import evaluate
from resight.cli.lookups import matches, render, show
from resight.cli.search import search
from resight.cli.serve import serve
from resight.cli.train import train
from resight.errors import ResightError

app = Commands("resight", "Finds the videos that share an object or footage, and judges them against banks.")
for command in (
    *(demo, ingest, show, matches, duplicates, search, render, delete, corrections.dismiss),
    *(verdicts.verdicts, verdicts.decide, verdicts.hold, access.audit, access.history, evaluate, train),
    *(serve, consume.consume, events.submit, events.export),
    *(repair.doctor, repair.reindex, consume.migrate, upkeep.download_models),
    *(upkeep.backup, upkeep.restore, upkeep.expire, upkeep.compact),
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
