"""The commands about events: topics, submit, dead-letters and export."""

from collections import Counter
from contextlib import closing
from enum import StrEnum
from itertools import chain
from pathlib import Path
from typing import Annotated

import typer

from resight.admin.events import Events
from resight.cli import terminal
from resight.cli.commands import Commands, Ids, Json, Lane, Output
from resight.errors import ResightError
from resight.json_form import as_json_lines
from resight.settings import Settings
from resight.v1.events_pb2 import DeadLetter
from resight.v1.video_pb2 import STATUS_FAILED

dead_letters = Commands("dead-letters", "Events that could not be processed.")
topics = Commands("topics", "Look after the Kafka topics.")


class Exported(StrEnum):
    MATCHES = "matches"
    EMBEDDINGS = "embeddings"
    VECTORS = "vectors"


def submit(
    settings: Settings,
    sources: Annotated[
        list[str] | None, typer.Argument(metavar="SOURCE", help="Files, folders, s3:// prefixes and URLs.")
    ] = None,
    manifest: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Events, as JSON lines or as CSV with headings.")
    ] = None,
    lane: Lane = "live",
    id_prefix: Annotated[str, typer.Option(metavar="TEXT", help="Put before each id.")] = "",
    ignore_column: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A manifest's column to pass over. Repeatable.")
    ] = None,
    again: Annotated[bool, typer.Option("--again", help="Send also what an earlier run sent.")] = False,
    as_json: Json = False,
) -> None:
    """Write upload events to Kafka. After an interruption, the same command carries on."""
    from resight.submissions.manifests import from_manifest
    from resight.submissions.sources import from_source

    if not sources and not manifest:
        raise typer.BadParameter("name a file, a folder, an s3:// prefix or a --manifest")
    listed = from_manifest(manifest, id_prefix, ignore_column or ()) if manifest else ()
    found = chain(*(from_source(source, id_prefix, settings) for source in sources or ()), listed)
    tally: Counter[str] = Counter()
    with closing(Events(settings)) as events:
        for outcome in events.submit(found, lane, again):
            refused = outcome.status == STATUS_FAILED
            tally["refused" if refused else "sent before" if outcome.unchanged else "sent"] += 1
            if as_json:
                terminal.print_json(outcome)
            elif refused:
                terminal.tell(f"{outcome.video_id}: refused: {outcome.error}")
    if not tally:
        raise ResightError("found no video files")
    terminal.tell_tally(tally)
    if tally["refused"]:
        raise typer.Exit(1)


@dead_letters.add
def list_(settings: Settings, ids: Ids = None, as_json: Json = False) -> None:
    """List the dead letters that the topic holds, oldest first."""

    letters = _letters(settings, ids)
    if as_json:
        for letter in letters:
            terminal.print_json(letter)
    elif not letters:
        terminal.tell("There are no dead letters.")
    else:
        with closing(Events(settings)) as events:
            rows = (
                (
                    terminal.time_of(letter.failed_at),
                    letter.video_id or letter.position,
                    letter.stage,
                    "yes" if events.is_replayable(letter) else "no",
                    letter.cause,
                )
                for letter in letters
            )
            terminal.print_table(("Time (UTC)", "Video", "Stage", "Replayable", "Cause"), rows)


@dead_letters.add
def replay(settings: Settings, ids: Ids = None) -> None:
    """Process again the videos that are still failed. Those replaced or deleted since are left alone."""

    letters = _letters(settings, ids)
    with closing(Events(settings)) as events:
        replayed = events.replay(letters)
    terminal.tell(f"Replayed {len(replayed)} of {len(letters)} dead letters.")
    if left := set(ids or ()) - set(replayed):
        raise ResightError(f"no dead letter can be replayed for {', '.join(sorted(left))}")


def export(
    settings: Settings,
    what: Annotated[Exported, typer.Argument()] = Exported.MATCHES,
    output: Output = None,
    as_json: Annotated[bool, typer.Option("--json", hidden=True)] = True,
) -> None:
    """Write matches, objects' embeddings or videos' vectors as JSON lines. Private videos are left out."""

    with closing(Events(settings)) as events:
        rows = {
            Exported.MATCHES: events.current_matches,
            Exported.EMBEDDINGS: events.current_embeddings,
            Exported.VECTORS: events.current_video_vectors,
        }[what]()
        terminal.write_lines(as_json_lines(rows), output)


def _letters(settings: Settings, ids: list[str] | None) -> list[DeadLetter]:
    from resight.consumers.kafka.dead_letters import read_letters

    return [letter for letter in read_letters(settings) if not ids or letter.video_id in ids]


@topics.add
def create(
    settings: Settings,
    lane: Annotated[list[str] | None, typer.Option(metavar="NAME", help="One more lane. Repeatable.")] = None,
) -> None:
    """Make the topics that are missing. Those that are there are left as they are."""
    from resight.consumers.kafka.brokers import create_topics

    for topic, is_new in create_topics(settings, tuple(lane or ())).items():
        terminal.tell(f"{topic}: {'created' if is_new else 'already there'}")
