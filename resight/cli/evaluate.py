"""The command that scores resight on labelled sets."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Annotated

import typer

from resight.cli import terminal
from resight.cli.options import Json
from resight.settings import Settings


def evaluate(
    settings: Settings,
    sets: Annotated[list[Path], typer.Argument(metavar="SET", help="A folder with a truth.json.")],
    as_json: Json = False,
) -> None:
    """Score the present settings on labelled sets. Stored videos are left alone."""
    from resight.evaluation import sets as evaluation

    for folder in sets:
        with counting_bar("Evaluating") as progress:
            figures = evaluation.evaluate(folder, settings, progress)
        if as_json:
            print(json.dumps({"set": str(folder), **figures}), flush=True)
        else:
            rows = ([str(folder), name, f"{figure:.3f}"] for name, figure in figures.items())
            terminal.print_table(["Set", "Figure", "Value"], rows)


@contextmanager
def counting_bar(activity: str) -> Iterator[Callable[[object, int], None]]:
    """Yield a function to call as each of so many videos is done."""
    done = count(1)
    with terminal.progress_bar(activity) as advance:
        yield lambda _, total: advance(next(done) / total, f"of {total} videos")
