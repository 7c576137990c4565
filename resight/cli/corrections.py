"""The commands that take something back: a wrong match, or every face."""

from typing import Annotated

import typer

from resight.cli import terminal
from resight.cli.commands import Commands
from resight.library import Library

faces = Commands("faces", "Look after face vectors.")


def dismiss(
    library: Library,
    video_id: Annotated[str, typer.Argument(metavar="A")],
    other_video_id: Annotated[str, typer.Argument(metavar="B")],
) -> None:
    """Retract the object matches and the copy between two videos. No replay or reindex restores them."""
    count = library.dismiss(video_id, other_video_id)
    terminal.tell(f"Retracted {count}. {video_id} and {other_video_id} will not be matched again.")


@faces.add
def purge(library: Library) -> None:
    """Erase every face vector. Workers that have faces on go on making new ones."""
    library.purge_faces()
    terminal.tell("No face vector is left. `resight reindex --rematch` drops the matches that rested on one.")
