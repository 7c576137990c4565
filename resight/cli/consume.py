"""The commands that set a Kafka installation up and run it: migrate, topics and consume."""

import os
import signal
from typing import Annotated

import typer

from resight.cli import terminal
from resight.cli.options import Config, Data, Set, settings_from
from resight.storage.catalog import Catalog
from resight.storage.catalog.schema import FORMAT_VERSION

Lane = Annotated[str, typer.Option(metavar="NAME", help="The lane, such as backfill.")]

topics = typer.Typer(name="topics", help="Look after the Kafka topics.", no_args_is_help=True)


def migrate(data: Data = None, config: Config = None, assignments: Set = None) -> None:
    """Create the catalog, or bring it to this version's format. Any other command would do so too."""
    Catalog.open(settings_from(data, config, assignments)).close()
    terminal.tell(f"The catalog is at format {FORMAT_VERSION}.")


@topics.command()
def create(
    lane: Annotated[list[str] | None, typer.Option(metavar="NAME", help="One more lane. Repeatable.")] = None,
    data: Data = None,
    config: Config = None,
    assignments: Set = None,
) -> None:
    """Make the topics that are missing. Those that are there are left as they are."""
    from resight.consumers.kafka.topics import create_topics

    for topic, is_new in create_topics(settings_from(data, config, assignments), tuple(lane or ())).items():
        terminal.tell(f"{topic}: {'created' if is_new else 'already there'}")


def consume(
    stages: Annotated[
        list[str], typer.Argument(metavar="STAGE...", help="shots, tracklets, features, matcher, or all.")
    ],
    lane: Lane = "live",
    data: Data = None,
    config: Config = None,
    assignments: Set = None,
) -> None:
    """Run stages on Kafka's events, until SIGTERM or Ctrl-C. Logs are JSON."""
    from resight.consumers.kafka.runner import Runner
    from resight.consumers.kafka.topics import INPUTS
    from resight.logs import log_as_json

    settings = settings_from(data, config, assignments)
    log_as_json(settings.monitoring.log_level)
    runner = Runner(settings, list(INPUTS) if "all" in stages else stages, lane)

    def stop(number: int, _frame: object) -> None:
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # a second Ctrl-C does not wait
        runner.stop()

    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, stop)
    if not runner.run():
        os._exit(0)  # a plain exit would wait for each thread to finish its video
