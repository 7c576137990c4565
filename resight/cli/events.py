"""The commands about events: submit, dead-letters and export."""

from collections import Counter
from contextlib import closing
from enum import StrEnum
from itertools import chain
from pathlib import Path
from typing import Annotated

import typer

from resight.cli import terminal
from resight.cli.consume import Lane
from resight.cli.options import Config, Data, Json, Set, settings_from
from resight.errors import ResightError
from resight.json_form import as_json as json_line
from resight.settings import Settings
from resight.storage.catalog import Catalog
from resight.v1.events_pb2 import DeadLetter
from resight.v1.video_pb2 import STATUS_FAILED

Ids = Annotated[list[str] | None, typer.Argument(metavar="ID", help="By default, every video.")]

dead_letters = typer.Typer(
    name="dead-letters", help="Events that could not be processed.", no_args_is_help=True
)


class Exported(StrEnum):
    MATCHES = "matches"
    EMBEDDINGS = "embeddings"


def submit(
    sources: Annotated[
        list[str] | None, typer.Argument(metavar="SOURCE", help="Files, folders, s3:// prefixes and URLs.")
    ] = None,
    manifest: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Events, as JSON lines or as CSV with headings.")
    ] = None,
    lane: Lane = "live",
    id_prefix: Annotated[str, typer.Option(metavar="TEXT", help="Put before each id.")] = "",
    again: Annotated[bool, typer.Option("--again", help="Send also what an earlier run sent.")] = False,
    as_json: Json = False,
    data: Data = None,
    config: Config = None,
    assignments: Set = None,
) -> None:
    """Write upload events to Kafka. After an interruption, the same command carries on."""
    from resight.operations.sources import from_manifest, from_source
    from resight.operations.submit_events import submit_events

    if not sources and not manifest:
        raise typer.BadParameter("name a file, a folder, an s3:// prefix or a --manifest")
    settings = settings_from(data, config, assignments)
    listed = from_manifest(manifest, id_prefix) if manifest else ()
    found = chain(*(from_source(source, id_prefix, settings) for source in sources or ()), listed)
    tally: Counter[str] = Counter()
    with closing(Catalog.open(settings)) as catalog:
        for outcome in submit_events(settings, catalog, found, lane, again):
            refused = outcome.status == STATUS_FAILED
            tally["refused" if refused else "sent before" if outcome.unchanged else "sent"] += 1
            if as_json:
                terminal.print_json(outcome)
            elif refused:
                terminal.tell(f"{outcome.video_id}: refused: {outcome.error}")
    if not tally:
        raise ResightError("found no video files")
    terminal.tell(", ".join(f"{count} {word}" for word, count in tally.most_common()) + ".")
    if tally["refused"]:
        raise typer.Exit(1)


@dead_letters.command("list")
def list_letters(
    ids: Ids = None, as_json: Json = False, data: Data = None, config: Config = None, assignments: Set = None
) -> None:
    """List the dead letters that the topic holds, oldest first."""
    from resight.operations.dead_letters import request_to_replay

    settings = settings_from(data, config, assignments)
    letters = _letters(settings, ids)
    if as_json:
        for letter in letters:
            terminal.print_json(letter)
    elif not letters:
        terminal.tell("There are no dead letters.")
    else:
        with closing(Catalog.open(settings)) as catalog:
            rows = (
                (
                    f"{letter.failed_at.ToDatetime():%Y-%m-%d %H:%M:%S}",
                    letter.video_id or letter.position,
                    letter.stage,
                    "yes" if request_to_replay(catalog, letter) else "no",
                    letter.cause,
                )
                for letter in letters
            )
            terminal.print_table(("Time (UTC)", "Video", "Stage", "Replayable", "Cause"), rows)


@dead_letters.command()
def replay(ids: Ids = None, data: Data = None, config: Config = None, assignments: Set = None) -> None:
    """Process again the videos that are still failed. Those replaced or deleted since are left alone."""
    from resight.operations import dead_letters

    settings = settings_from(data, config, assignments)
    letters = _letters(settings, ids)
    with closing(Catalog.open(settings)) as catalog:
        replayed = dead_letters.replay(settings, catalog, letters)
    terminal.tell(f"Replayed {len(replayed)} of {len(letters)} dead letters.")
    if left := set(ids or ()) - set(replayed):
        raise ResightError(f"no dead letter can be replayed for {', '.join(sorted(left))}")


def export(
    what: Annotated[Exported, typer.Argument()] = Exported.MATCHES,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="[default: standard output]")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", hidden=True)] = True,
    data: Data = None,
    config: Config = None,
    assignments: Set = None,
) -> None:
    """Write the current matches or embeddings as JSON lines. Private videos are left out."""
    from resight.operations.export import current_embeddings, current_matches

    with closing(Catalog.open(settings_from(data, config, assignments))) as catalog:
        rows = current_matches(catalog) if what is Exported.MATCHES else current_embeddings(catalog)
        if output is None:
            for row in rows:
                print(json_line(row))
            return
        from resight.operations.output import whole_file

        with whole_file(output) as file:
            file.writelines(f"{json_line(row)}\n".encode() for row in rows)
        terminal.tell(f"Wrote {output}")


def _letters(settings: Settings, ids: list[str] | None) -> list[DeadLetter]:
    from resight.consumers.kafka.dead_letters import read_letters

    return [letter for letter in read_letters(settings) if not ids or letter.video_id in ids]
