"""The command that scores resight on labelled sets."""

import json
from itertools import count
from pathlib import Path
from typing import Annotated

import typer

from resight.cli import terminal
from resight.cli.options import Config, Data, Json, Set, settings_from
from resight.settings import Settings


def evaluate(
    sets: Annotated[list[Path], typer.Argument(metavar="SET", help="A folder with a truth.json.")],
    as_json: Json = False,
    data: Data = None,
    config: Config = None,
    assignments: Set = None,
) -> None:
    """Score the present settings on labelled sets. Stored videos are left alone."""
    settings = settings_from(data, config, assignments)
    for folder in sets:
        figures = _figures(folder, settings)
        if as_json:
            print(json.dumps({"set": str(folder), **figures}), flush=True)
        else:
            rows = ([str(folder), name, f"{figure:.3f}"] for name, figure in figures.items())
            terminal.print_table(["Set", "Figure", "Value"], rows)


def _figures(folder: Path, settings: Settings) -> dict[str, float]:
    from resight.evaluation import sets

    done = count(1)
    with terminal.progress_bar("Evaluating") as advance:
        return sets.evaluate(
            folder, settings, lambda _, total: advance(next(done) / total, f"of {total} videos")
        )
