"""The commands about who may act, and who did: token and audit."""

from itertools import islice
from typing import Annotated

import typer

from resight.admin.access import Right
from resight.admin.audit import as_csv
from resight.cli import terminal
from resight.cli.commands import Commands, Json, Output
from resight.identifiers import as_text
from resight.json_form import as_json_lines
from resight.library import Library
from resight.v1.audit_pb2 import AuditRecord, Token

token = Commands("token", "Named tokens, for the console and for gRPC.")

Name = Annotated[str, typer.Argument(metavar="NAME", help="Whose it is. The audit shows this.")]
_HEADINGS = ("Time (UTC)", "Actor", "Act", "Subject", "Details")


@token.add
def create(
    library: Library,
    name: Name,
    rights: Annotated[
        str, typer.Option(metavar="LIST", help="Any of read, moderate and admin. None implies another.")
    ] = "read,moderate",
    as_json: Json = False,
) -> None:
    """Make a token, and print it, this once. From the first one on, every server demands a token."""
    try:
        granted = Right.from_words(rights.replace(",", " ").split())
    except KeyError:
        raise typer.BadParameter("choose from read, moderate and admin", param_hint="--rights") from None
    made = library.tokens.create(name, granted)
    if as_json:
        terminal.print_json(made)
    else:
        print(made.secret)
    terminal.tell(f"The token of {name} has these rights: {', '.join(made.rights)}. It is not shown again.")


@token.add
def list_(library: Library, as_json: Json = False) -> None:
    """List the named tokens, revoked ones included."""

    def row(each: Token) -> tuple[str, ...]:
        return each.name, ", ".join(each.rights), *map(terminal.time_of, (each.created_at, each.revoked_at))

    headings = ("Name", "Rights", "Created (UTC)", "Revoked (UTC)")
    terminal.print_rows(library.tokens.all(), as_json, headings, row, "There are no named tokens.")


@token.add
def revoke(library: Library, name: Name) -> None:
    """End a token. Once this returns, no server takes it."""
    library.tokens.revoke(name)
    terminal.tell(f"The token of {name} is revoked.")


def audit(
    library: Library,
    subject: Annotated[
        str, typer.Option(metavar="ID", help="Only acts on this video, bank, entry or token.")
    ] = "",
    actor: Annotated[str, typer.Option(metavar="NAME", help="Only acts by this name.")] = "",
    last: Annotated[int | None, typer.Option(min=1, metavar="N", help="Only the newest N.")] = None,
    as_json: Json = False,
    csv: Annotated[bool, typer.Option("--csv", help="Write CSV, as -o FILE.csv does.")] = False,
    output: Output = None,
) -> None:
    """List who did what and when, oldest first, or export it as JSON lines or CSV."""
    if as_json and csv:
        raise typer.BadParameter("choose one of --json and --csv")
    records = library.audit.records(subject=as_text(subject), actor=as_text(actor), oldest_first=not last)
    if last:
        records = reversed(list(islice(records, last)))
    if csv or (output and output.suffix.lower() == ".csv" and not as_json):
        terminal.write_lines(as_csv(records), output)
    elif as_json or output:
        terminal.write_lines(as_json_lines(records), output)
    else:
        terminal.print_rows(records, False, _HEADINGS, _audit_row, "The audit has no such record.")


def history(
    library: Library, video_id: Annotated[str, typer.Argument(metavar="ID")], as_json: Json = False
) -> None:
    """List what has happened to a video and why, oldest first, even once it is deleted."""
    terminal.print_rows(
        library.history(video_id), as_json, _HEADINGS, _audit_row, "The audit has no record of it."
    )


def _audit_row(record: AuditRecord) -> tuple[str, ...]:
    details = "; ".join(f"{name}: {value}" for name, value in sorted(record.details.items()) if value)
    return terminal.time_of(record.at), record.actor, record.act, record.subject, details
