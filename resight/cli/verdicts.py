"""The commands about verdicts: verdicts, decide, report and hold."""

import shlex
from enum import StrEnum
from typing import Annotated

import typer

from resight.cli import tables, terminal
from resight.cli.commands import ActionWord, Ids, Json, Note, answers
from resight.errors import ConflictError
from resight.identifiers import as_text
from resight.library import Library
from resight.moderation.texts import Filter, View
from resight.paging import every
from resight.v1.moderation_pb2 import Hold


class Choice(StrEnum):
    ALLOW = "allow"
    BLOCK = "block"


class Source(StrEnum):
    VIEWER = "viewer"
    APPEAL = "appeal"
    SYSTEM = "system"


def verdicts(
    library: Library,
    ids: Ids = None,
    queue: Annotated[
        bool, typer.Option("--queue", help="Only those that await review, in the queue's order.")
    ] = False,
    action: Annotated[ActionWord | None, typer.Option(help="Only those with it, latest first.")] = None,
    bank: Annotated[str, typer.Option(metavar="NAME", help="Only those that match this bank.")] = "",
    uploader: Annotated[str, typer.Option(metavar="ID", help="Only this uploader's.")] = "",
    reviewer: Annotated[
        str, typer.Option(metavar="NAME", help="Leave out appeals against this moderator's decisions.")
    ] = "",
    as_json: Json = False,
) -> None:
    """Show how videos stand with the banks, and the evidence. Allow means only that no bank matched."""
    if sum(map(bool, (ids, queue, action))) > 1:
        raise typer.BadParameter("give only one of ids, --queue and --action")
    if ids and (bank or uploader or reviewer):
        raise typer.BadParameter("--bank, --uploader and --reviewer narrow a list, and do not go with ids")
    if ids:
        with answers(library, ids, lambda typed: library.verdicts.get(library.id_of(typed))) as found:
            tables.print_verdicts(found, as_json, library.show)
        return
    view: View | None = "open" if queue else action.value if action else None
    only = Filter(bank, uploader, reviewer)
    tables.print_verdicts(every(lambda token, size: library.verdicts.page(view, token, size, only)), as_json)
    for entry in library.banks.held(only=only) if queue else ():
        case = shlex.join([entry.bank, entry.entry_id, "--if-held"])
        terminal.tell(f"{entry.name} matched a flood. Run `resight bank confirm {case}`, or `disable`.")


def decide(
    library: Library,
    video_id: Annotated[str, typer.Argument(metavar="ID")],
    action: Annotated[Choice, typer.Argument()],
    note: Note = "",
    version: Annotated[
        int,
        typer.Option(min=0, metavar="N", help="Of the verdict that you saw. Needed to change a decision."),
    ] = 0,
    as_json: Json = False,
) -> None:
    """Allow or block a video. An allow sets aside the evidence so far, and only new evidence counts again."""
    video_id = library.id_of(video_id)
    try:
        verdict = library.verdicts.decide(video_id, action, note, version)
    except ConflictError as error:
        if present := library.verdicts.get(video_id).version:
            raise ConflictError(f"{error}. To decide all the same, give --version {present}") from error
        raise
    tables.print_verdicts([verdict], as_json)
    library.banks.settle_learning()


def report(
    library: Library,
    video_id: Annotated[str, typer.Argument(metavar="ID")],
    reason: Annotated[str, typer.Option(metavar="TEXT", help="What the moderator should look at.")],
    source: Annotated[Source, typer.Option(help="An appeal is the uploader's.")] = Source.VIEWER,
    reporter: Annotated[str, typer.Option(metavar="NAME", help="The person or system that reports.")] = "",
    score: Annotated[float | None, typer.Option(help="A system's score, on its own scale.")] = None,
    report_id: Annotated[str, typer.Option(metavar="ID", help="Your own id, so that it counts once.")] = "",
    as_json: Json = False,
) -> None:
    """Put a video in the review queue on a viewer's report, an appeal or another system's finding."""
    verdict = library.verdicts.report(
        library.id_of(video_id), reason, source, reporter=reporter, score=score, report_id=report_id
    )
    tables.print_verdicts([verdict], as_json)


def hold(
    library: Library,
    ids: Annotated[list[str] | None, typer.Argument(metavar="ID", help="With none, list the holds.")] = None,
    note: Note = "",
    release: Annotated[bool, typer.Option("--release", help="End the hold, and erase what it kept.")] = False,
    hold_id: Annotated[
        str, typer.Option("--hold", metavar="ID", help="Which of a video's holds to release.")
    ] = "",
    as_json: Json = False,
) -> None:
    """Keep videos' keyframes and verdicts, even once they are deleted, replaced or past retention."""

    def place(typed: str) -> Hold:
        return library.holds.place(library.id_of(typed), note)

    def end(typed: str) -> str:
        video_id = as_text(typed) if library.holds.of_video(as_text(typed)) else library.id_of(typed)
        library.holds.release(video_id, hold_id=hold_id)
        return video_id

    if hold_id and not release:
        raise typer.BadParameter("--hold goes with --release")
    if release:
        if not ids:
            raise typer.BadParameter("name the videos to release")
        with answers(library, ids, end) as released:
            for video_id in released:
                terminal.tell(f"Released {video_id}")
    elif ids:
        with answers(library, ids, place) as placed:
            tables.print_holds(placed, as_json, "None was put on hold.")
    else:
        tables.print_holds(library.holds.every(), as_json, "No video is on hold.")
