"""The command that fits resight to a platform's own labelled videos."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from resight.cli import terminal
from resight.cli.evaluate import counting_bar
from resight.cli.options import Json
from resight.settings import Settings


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

    with counting_bar("Training") as progress:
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
