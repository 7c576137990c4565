"""The list of commands, and how their faults reach the user."""

from collections.abc import Callable
from typing import Annotated

import typer

from resight.cli import consume, corrections, events, service, terminal, upkeep
from resight.cli.changes import delete, ingest
from resight.cli.copies import duplicates
from resight.cli.demo import demo
from resight.cli.evaluate import evaluate
from resight.cli.lookups import matches, render, show
from resight.cli.search import search
from resight.cli.train import train
from resight.errors import ResightError

app = typer.Typer(
    no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
)
_COMMANDS: list[Callable[..., None]] = [
    demo,
    ingest,
    show,
    matches,
    duplicates,
    search,
    render,
    delete,
    evaluate,
    train,
    corrections.dismiss,
]
for command in (*_COMMANDS, *service.COMMANDS):
    app.command()(command)
for command in (consume.consume, events.submit, events.export, consume.migrate):
    app.command()(command)
for command in (upkeep.backup, upkeep.restore, upkeep.compact, upkeep.download_models):
    app.command()(command)
for group in (consume.topics, events.dead_letters, corrections.faces):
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
    """Finds each video's shots and major objects, and the other videos that show the identical object."""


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
