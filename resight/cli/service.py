"""The commands that run and look after a service."""

import json
import os
import signal
import threading
from dataclasses import asdict
from typing import Annotated

import typer

from resight.cli import terminal
from resight.cli.options import Json
from resight.operations.library import Library
from resight.settings import Settings


def serve(
    settings: Settings,
    host: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Any but loopback needs a token. [default: 127.0.0.1]"),
    ] = None,
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, metavar="N", help="For gRPC. [default: 50051]")
    ] = None,
) -> None:
    """Answer gRPC calls. With no Kafka, also process what is submitted.

    SIGTERM or Ctrl-C lets the work in hand finish. What is left resumes at the next start.
    """
    flags = {name: value for name, value in {"host": host, "port": port}.items() if value is not None}
    settings = settings.model_copy(update={"api": settings.api.model_copy(update=flags)})
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")  # its core would write lines that are not JSON
    from resight.api.serving import serving
    from resight.logs import log_as_json

    log_as_json(settings.monitoring.log_level)
    stop = threading.Event()

    def on_signal(number: int, _frame: object) -> None:
        signal.signal(number, signal.SIG_DFL)  # a second one ends the process at once
        stop.set()

    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, on_signal)
    with serving(settings):
        while not stop.wait(0.5):  # a signal that reaches another thread wakes no wait
            pass
    os._exit(0)  # a plain exit would wait for the threads of videos that outlasted the drain


def reindex(
    library: Library,
    from_scratch: Annotated[
        bool, typer.Option("--from-scratch", help="Drop the collections first. Stop the matchers for this.")
    ] = False,
    rematch: Annotated[bool, typer.Option("--rematch", help="Find every video's matches again.")] = False,
) -> None:
    """Rebuild the index from the catalog and the blobs, while lookups keep working.

    If the settings name another model than the stored videos', they are embedded and matched again.
    After an interruption, the same command without --from-scratch carries on.
    """
    totals: dict[str, int] = {}
    with terminal.progress_bar("Reindexing") as show:

        def report(step: str, done: int) -> None:
            totals[step] = done
            show(None, f"{done:,} {step}")

        library.reindex(from_scratch=from_scratch, rematch=rematch, progress=report)
    for step, done in totals.items():
        terminal.tell(f"{done:,} {step}.")
    terminal.tell("The index agrees with the catalog.")


def doctor(
    settings: Settings,
    as_json: Json = False,
) -> None:
    """Check each configured part, and name what is wrong. Any fault makes the exit status 1."""
    from resight.api.server import check_settings
    from resight.operations.doctor import examine

    well = True
    for finding in examine(settings, {"api": lambda: check_settings(settings)}):
        well &= finding.ok
        line = f"{'ok' if finding.ok else 'FAULT':5}  {finding.part}: {finding.detail}"
        print(json.dumps(asdict(finding)) if as_json else terminal.printable(line), flush=True)
    if not well:
        raise typer.Exit(1)
