"""The commands that import and export lists of hashes."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from resight.cli import terminal
from resight.cli.banks import Name
from resight.cli.commands import Json, Output
from resight.errors import ResightError
from resight.json_form import as_json_lines
from resight.library import Library
from resight.moderation.texts import Label
from resight.v1.hash_list_pb2 import HashType
from resight.v1.moderation_service_pb2 import Addition

_HEADINGS = ("List", "Added", "Updated", "Unchanged", "Set aside", "Removed", "Bad lines")


def import_(
    library: Library,
    name: Name,
    files: Annotated[list[Path], typer.Argument(metavar="FILE", help="Lists, or folders of them.")],
    reason: Annotated[str, typer.Option(metavar="TEXT", help="For the lines that give none.")] = "",
    external_id: Annotated[
        str, typer.Option("--external-id", "--id", metavar="ID", help="For the lines that give none.")
    ] = "",
    confirmed: Annotated[
        bool,
        typer.Option("--confirmed", help="Vouch for each line, so that no flood of matches suspends it."),
    ] = False,
    prune: Annotated[
        bool, typer.Option("--prune", help="Remove the bank's hashes that none of these lists holds.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Add lists of PDQ, vPDQ, MD5 or SHA-256 hashes, and check the earlier uploads against them.

    Importing a list again changes only what differs. A hash of low quality is set aside. A bad line stops
    nothing else, and makes the exit status 1. After an interruption, the same command carries on.
    """
    label = Label(reason=reason, external_id=external_id, confirmed=confirmed)
    with terminal.step_bar("Importing") as progress:
        additions = library.import_hashes(name, files, label, prune=prune, progress=progress)
    if not additions:
        raise ResightError("found no lists")
    shown = additions if as_json else [each for each in additions if not each.error]
    terminal.print_rows(shown, as_json, _HEADINGS, _row, "None was added.")
    for each in additions:
        _complain_of(each)
    if any(each.error or each.hashes.bad_line_count for each in additions):
        if prune:
            terminal.complain("nothing was pruned, since what was refused may hold some of the bank's hashes")
        raise typer.Exit(1)


def export(
    library: Library,
    name: Name,
    form: Annotated[
        Literal["csv", "threatexchange", "plain"],
        typer.Option("--format", help="Only csv keeps ids and reasons, and plain leaves out the types too."),
    ] = "csv",
    only: Annotated[
        Literal["pdq", "vpdq", "md5", "sha256"] | None,
        typer.Option("--type", help="Only hashes of this type."),
    ] = None,
    output: Output = None,
    as_json: Json = False,
) -> None:
    """Write a bank as a list of hashes: those that it imported, and those of its pictures and videos.

    Disabled entries are left out.
    """
    lists, wanted = library.banks.hash_lists, HashType.Value(f"HASH_TYPE_{(only or 'unspecified').upper()}")
    if as_json:
        terminal.write_lines(as_json_lines(lists.every(name, wanted)), output)
    else:
        terminal.write_lines(lists.export(name, form, wanted), output)


def _row(addition: Addition) -> list[str]:
    did = addition.hashes
    counts = did.added, did.updated, did.unchanged, did.set_aside, did.removed, did.bad_line_count
    return [addition.source, *(f"{count:,}" for count in counts)]


def _complain_of(addition: Addition) -> None:
    if addition.error:
        terminal.complain(f"{addition.source}: {addition.error}")
        return
    for bad in addition.hashes.bad_lines:
        terminal.complain(f"{addition.source}, line {bad.line}: {bad.cause}")
    if more := addition.hashes.bad_line_count - len(addition.hashes.bad_lines):
        terminal.complain(f"{addition.source}: {more:,} more lines are bad")
