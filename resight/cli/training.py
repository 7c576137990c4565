"""The commands that work on labelled sets: evaluate and train."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from itertools import count
from pathlib import Path
from typing import Annotated

import typer

from resight.cli import terminal
from resight.cli.commands import Json
from resight.settings import Settings


def evaluate(
    settings: Settings,
    sets: Annotated[list[Path], typer.Argument(metavar="SET", help="A folder with a truth.json.")],
    words: Annotated[
        list[str] | None,
        typer.Option(metavar="POLICY=TEXT", help="A policy's description. Repeatable. [default: its name]"),
    ] = None,
    as_json: Json = False,
) -> None:
    """Score the present settings on labelled sets. Stored videos are left alone."""
    from resight.evaluation import sets as evaluation

    pairs = [each.partition("=") for each in words or ()]
    if not all(policy and text for policy, _, text in pairs):
        raise typer.BadParameter('write each as in --words "firearms=a gun"', param_hint="--words")
    descriptions = {policy.strip(): text for policy, _, text in pairs}
    for folder in sets:
        with _counting_bar("Evaluating") as progress:
            figures = evaluation.evaluate(folder, settings, progress, descriptions)
        if as_json:
            print(json.dumps({"set": str(folder), **figures}), flush=True)
        else:
            rows = ([str(folder), name, f"{figure:.3f}"] for name, figure in figures.items())
            terminal.print_table(["Set", "Figure", "Value"], rows)


def train(
    settings: Settings,
    folder: Annotated[Path, typer.Argument(metavar="SET", help="A folder whose truth.json gives instances.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="A new folder.")] = Path(
        "resight-model"
    ),
    as_json: Json = False,
) -> None:
    """Fit heads and a calibration to labelled videos, and write a model folder."""
    from resight.training import train as training

    with _counting_bar("Training") as progress:
        report = training.train(folder, output, settings, progress)
    if as_json:
        print(json.dumps(asdict(report)))
    else:
        rows = (
            [name, f"{before:.3f}", f"{report.after[name]:.3f}"] for name, before in report.before.items()
        )
        terminal.print_table([f"On {report.held_out_videos} held-out videos", "Before", "After"], rows)
    terminal.tell(f"Heads that did better than none: {', '.join(report.heads) or 'none'}.")
    terminal.tell(f"To use the model, set RESIGHT_TRAINED={output.resolve()} and run `resight reindex`.")


@contextmanager
def _counting_bar(activity: str) -> Iterator[Callable[[object, int], None]]:
    """Yield a function to call as each of so many videos is done."""
    done = count(1)
    with terminal.progress_bar(activity) as advance:
        yield lambda _, total: advance(next(done) / total, f"of {total} videos")
