"""Results go to standard output, and all else to standard error. Users' text stays text in both."""

import io
import logging
import os
import signal
import sys
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import TypeVar

from google.protobuf.message import Message
from google.protobuf.timestamp_pb2 import Timestamp

from resight.identifiers import as_text
from resight.json_form import as_json

ROWS_PER_TABLE = 500
"""A table is laid out whole, so a long listing is printed as several."""
UNWRAPPED_WIDTH = 10_000

_Message = TypeVar("_Message", bound=Message)


def set_up() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)  # so that a failed write fails its command
    handler = _StandardErrorHandler()
    logger = logging.getLogger("resight")
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    logger.propagate = False


def on_stop(stop: Callable[[], None]) -> None:
    """Call `stop` from another thread at SIGTERM or Ctrl-C. A Ctrl-C after that ends the process at once."""

    def watch() -> None:
        os.read(reader, 1)
        stop()

    # A handler runs only when the main thread wakes, and a signal that reaches another thread wakes no wait.
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    signal.set_wakeup_fd(writer)
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: signal.signal(signal.SIGINT, signal.SIG_DFL))
    threading.Thread(target=watch, name="signals", daemon=True).start()


def printable(text: str) -> str:
    """Spell out control characters, with which a file's name could rewrite the screen."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in as_text(text))


def tell(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def complain(text: str) -> None:
    for line in f"resight: {text}".splitlines():
        tell(line)


def tell_tally(tally: Counter[str]) -> None:
    tell(", ".join(f"{count} {word}" for word, count in tally.most_common()) + ".")


def time_of(stamp: Timestamp) -> str:
    """Write a time in UTC, or nothing if it is not set."""
    return f"{stamp.ToDatetime():%Y-%m-%d %H:%M:%S}" if stamp.seconds else ""


def write_lines(lines: Iterable[str], output: Path | None) -> None:
    """Write UTF-8 to a file that appears whole or not at all, or else to standard output."""
    if output is None:
        sys.stdout.buffer.writelines(line.encode() for line in lines)
        sys.stdout.flush()
        return
    from resight.rendering.output import whole_file

    with whole_file(output) as file:
        file.writelines(line.encode() for line in lines)
    tell(f"Wrote {output}")


def print_json(message: Message) -> None:
    print(as_json(message), flush=True)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print nothing if there are no rows. In a pipe, each row is one line."""
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    console = Console(width=None if sys.stdout.isatty() else UNWRAPPED_WIDTH)
    remaining = iter(rows)
    while page := list(islice(remaining, ROWS_PER_TABLE)):
        columns = (Column(heading, overflow="fold") for heading in headings)
        table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for row in page:
            table.add_row(*(Text(printable(cell)) for cell in row))
        console.print(table)
        console.print()


def print_rows(
    messages: Iterable[_Message],
    as_json: bool,
    headings: Sequence[str],
    row: Callable[[_Message], Sequence[str]],
    if_none: str,
) -> None:
    """Print a line of JSON, or a table's row, for each message."""
    remaining = iter(messages)
    if (first := next(remaining, None)) is None:
        tell(if_none)
    elif as_json:
        for message in chain([first], remaining):
            print_json(message)
    else:
        print_table(headings, map(row, chain([first], remaining)))


def has_progress_bar() -> bool:
    return sys.stderr.isatty()


@contextmanager
def progress_bar(activity: str) -> Iterator[Callable[[float | None, str], None]]:
    """Yield a function that takes the share done, if it is known, and a note. Only a terminal has a bar."""
    if not has_progress_bar():
        yield lambda share, note: None
        return
    from rich import progress
    from rich.console import Console

    columns = (progress.SpinnerColumn(), activity, progress.BarColumn(), "{task.description}")
    with progress.Progress(
        *columns,
        progress.TimeElapsedColumn(),
        console=Console(stderr=True, soft_wrap=True),
        transient=True,
        refresh_per_second=4,
        redirect_stdout=sys.stdout.isatty(),
    ) as bar:
        task = bar.add_task("", total=None)
        yield lambda share, note: bar.update(
            task, total=None if share is None else 1, completed=share, description=note
        )


@contextmanager
def share_bar(activity: str) -> Iterator[Callable[[float], None]]:
    """Yield a function that takes the share done."""
    with progress_bar(activity) as advance:
        yield lambda share: advance(share, f"{share:.0%}")


@contextmanager
def step_bar(activity: str) -> Iterator[Callable[[str, float], None]]:
    """Yield a function that takes the name of a step, and the share of it that is done."""
    with progress_bar(activity) as advance:
        yield lambda step, share: advance(share, f"{step}, {share:.0%}")


class _StandardErrorHandler(logging.Handler):
    """Looks standard error up for each record, because a progress bar stands in for it."""

    def emit(self, record: logging.LogRecord) -> None:
        for line in self.format(record).splitlines():
            tell(line)
