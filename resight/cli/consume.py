"""The commands that set a Kafka installation up and run it: migrate, topics and consume."""

import os
from contextlib import nullcontext
from typing import Annotated

import typer

from resight.admin import retention
from resight.cli import terminal
from resight.cli.commands import Commands, Lane
from resight.settings import Settings
from resight.storage.catalog import Catalog
from resight.storage.catalog.schema import FORMAT_VERSION

topics = Commands("topics", "Look after the Kafka topics.")


def migrate(settings: Settings) -> None:
    """Create the catalog, or bring it to this version's format. Any other command would do so too."""
    Catalog.open(settings).close()
    terminal.tell(f"The catalog is at format {FORMAT_VERSION}.")


@topics.add
def create(
    settings: Settings,
    lane: Annotated[list[str] | None, typer.Option(metavar="NAME", help="One more lane. Repeatable.")] = None,
) -> None:
    """Make the topics that are missing. Those that are there are left as they are."""
    from resight.consumers.kafka.brokers import create_topics

    for topic, is_new in create_topics(settings, tuple(lane or ())).items():
        terminal.tell(f"{topic}: {'created' if is_new else 'already there'}")


def consume(
    settings: Settings,
    stages: Annotated[
        list[str], typer.Argument(metavar="STAGE...", help="shots, tracklets, features, matcher, or all.")
    ],
    lane: Lane = "live",
) -> None:
    """Run stages on Kafka's events, until SIGTERM or Ctrl-C. Logs are JSON."""
    from resight.consumers.kafka.brokers import INPUTS
    from resight.consumers.kafka.runner import Runner
    from resight.logs import log_as_json

    log_as_json(settings.monitoring.log_level)
    stages = list(INPUTS) if "all" in stages else stages
    runner = Runner(settings, stages, lane)
    terminal.on_stop(runner.stop)
    with retention.applied(settings) if "matcher" in stages else nullcontext():
        is_idle = runner.run()
    if not is_idle:
        os._exit(0)  # a plain exit would wait for each thread to finish its video
