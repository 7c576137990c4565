"""The commands that run until they are stopped: serve and consume."""

import os
import sys
import threading
from collections.abc import Callable
from contextlib import nullcontext
from typing import Annotated, NoReturn, TypeVar

import typer

from resight.admin import retention
from resight.cli import terminal
from resight.cli.commands import Lane
from resight.settings import Settings
from resight.settings.base import Group

_Group = TypeVar("_Group", bound=Group)


def serve(
    settings: Settings,
    host: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Any but loopback needs a token. [default: 127.0.0.1]"),
    ] = None,
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, metavar="N", help="For gRPC. [default: 50051]")
    ] = None,
    console_port: Annotated[
        int | None, typer.Option(min=0, max=65535, metavar="N", help="[default: the first free from 8470]")
    ] = None,
) -> None:
    """Answer gRPC calls, and serve the console. With no Kafka, also process what is submitted.

    SIGTERM or Ctrl-C lets the work in flight finish. What is left resumes at the next start.
    """
    from resight.logs import log_as_json

    def announce(url: str) -> None:
        if sys.stdout.isatty():  # a collector of logs takes both streams, and has it there as JSON
            print(f"The console is at {url}")

    api, console = _with(settings.api, host=host, port=port), _with(settings.console, port=console_port)
    log_as_json(settings.monitoring.log_level)
    serve_until_stopped(settings.model_copy(update={"api": api, "console": console}), announce)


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


def serve_until_stopped(settings: Settings, on_console: Callable[[str], None]) -> NoReturn:
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")  # its core would write lines that are not JSON
    from resight.api.serving import serving
    from resight.console import server as console

    stop = threading.Event()
    terminal.on_stop(stop.set)
    with serving(settings, console.serving if settings.console.enabled else None) as addresses:
        if addresses.console:
            on_console(addresses.console)
        stop.wait()
    os._exit(0)  # a plain exit would wait for the threads of videos that outlasted the drain


def _with(group: _Group, **flags: object) -> _Group:
    return group.model_copy(update={name: value for name, value in flags.items() if value is not None})
