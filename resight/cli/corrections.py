"""The commands that take something back: a wrong match, or every face."""

from typing import Annotated

import typer

from resight.cli import terminal
from resight.cli.options import Config, Data, Set, settings_from
from resight.operations.library import Library

faces = typer.Typer(name="faces", help="Look after face vectors.", no_args_is_help=True)


def dismiss(
    video_id: Annotated[str, typer.Argument(metavar="A")],
    other_video_id: Annotated[str, typer.Argument(metavar="B")],
    data: Data = None,
    config: Config = None,
    assignments: Set = None,
) -> None:
    """Retract the object matches and the copy between two videos. No replay or reindex restores them."""
    with Library(settings_from(data, config, assignments)) as library:
        count = library.dismiss(video_id, other_video_id)
    terminal.tell(f"Retracted {count}. {video_id} and {other_video_id} will not be matched again.")


@faces.command()
def purge(data: Data = None, config: Config = None, assignments: Set = None) -> None:
    """Erase every face vector. Workers that have faces on go on making new ones."""
    with Library(settings_from(data, config, assignments)) as library:
        library.purge_faces()
    terminal.tell("No face vector is left. `resight reindex --rematch` drops the matches that rested on one.")
