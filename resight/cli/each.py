"""Commands that take ids: one that is unknown is reported, and stops none of the others."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

import typer

from resight.cli import terminal
from resight.errors import UnknownVideoError
from resight.library import Library

_Answer = TypeVar("_Answer")


@contextmanager
def answers(
    library: Library, ids: list[str] | None, ask: Callable[[str], _Answer]
) -> Iterator[Iterator[_Answer]]:
    """Ask about the given ids, or about every video. On leaving, exit with 1 if an id was unknown."""
    faults = []

    def each_given(ids: list[str]) -> Iterator[_Answer]:
        for video_id in dict.fromkeys(ids):
            try:
                yield ask(video_id)
            except UnknownVideoError as error:
                faults.append(error)

    def each_stored() -> Iterator[_Answer]:
        video_id = None
        for video_id in library.video_ids():
            with suppress(UnknownVideoError):  # deleted since it was listed
                yield ask(video_id)
        if video_id is None:
            terminal.tell(f"No videos are in {library.settings.data}. Add some with `resight ingest`.")

    yield each_given(ids) if ids else each_stored()
    for fault in faults:
        terminal.complain(str(fault))
    if faults:
        raise typer.Exit(1)
