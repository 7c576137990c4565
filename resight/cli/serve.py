"""The command that runs gRPC and the console."""

import os
import sys
import threading
from collections.abc import Callable
from typing import Annotated, NoReturn, TypeVar

import typer

from resight.cli import terminal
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

    SIGTERM or Ctrl-C lets the work in hand finish. What is left resumes at the next start.
    """
    from resight.logs import log_as_json

    def announce(url: str) -> None:
        if sys.stdout.isatty():  # a collector of logs takes both streams, and has it there as JSON
            print(f"The console is at {url}")

    api, console = _with(settings.api, host=host, port=port), _with(settings.console, port=console_port)
    log_as_json(settings.monitoring.log_level)
    serve_until_stopped(settings.model_copy(update={"api": api, "console": console}), announce)


def serve_until_stopped(settings: Settings, on_console: Callable[[str], None]) -> NoReturn:
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")  # its core would write lines that are not JSON
    from resight import console
    from resight.api.serving import serving

    stop = threading.Event()
    terminal.on_stop(stop.set)
    with serving(settings, console.serving if settings.console.enabled else None) as addresses:
        if addresses.console:
            on_console(addresses.console)
        while not stop.wait(0.5):  # a signal that reaches another thread wakes no wait
            pass
    os._exit(0)  # a plain exit would wait for the threads of videos that outlasted the drain


def _with(group: _Group, **flags: object) -> _Group:
    return group.model_copy(update={name: value for name, value in flags.items() if value is not None})
