"""Lists the commands, and tells the user of their faults."""

import errno
from typing import Annotated

import typer

from resight.cli import (
    access,
    admin,
    banks,
    demo,
    descriptions,
    events,
    hash_lists,
    matches,
    servers,
    terminal,
    training,
    verdicts,
    videos,
)
from resight.cli.commands import Command, Commands
from resight.errors import ResightError

app = Commands("resight", "Finds the videos that share an object or footage, and judges them against banks.")
for command in (
    *(demo.demo, videos.ingest, videos.show, matches.matches, matches.duplicates, matches.search),
    matches.related,
    *(videos.render, videos.delete, matches.dismiss, verdicts.verdicts, verdicts.decide),
    *(verdicts.report, verdicts.hold, access.audit, access.history, training.evaluate, training.train),
    *(servers.serve, servers.consume, events.submit, events.export),
    *(admin.doctor, admin.reindex, admin.migrate, admin.download_models),
    *(admin.backup, admin.restore, admin.expire, admin.compact),
):
    app.add(command)
bank_commands: tuple[Command, ...] = (
    *(hash_lists.import_, hash_lists.export),
    *(descriptions.preview, descriptions.teach, descriptions.examples, descriptions.forget),
)
for bank_command in bank_commands:
    banks.bank.add(bank_command)
for group in (banks.bank, access.token, events.topics, events.dead_letters, matches.faces):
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


def run() -> int:
    """Run the command in `sys.argv`, and return its exit status."""
    terminal.set_up()
    try:
        app(prog_name="resight")
    except ResightError as error:
        terminal.complain(str(error))
        return 1
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        terminal.complain(f"could not write {error.filename or 'the output'}: {error.strerror}")
        return 1
    except SystemExit as ending:
        return int(ending.code or 0)
    return 0
