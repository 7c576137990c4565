"""The command that finds where the thing in a picture appears."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from resight.cli import tables, terminal
from resight.cli.commands import BoxText, Json, box_from
from resight.errors import PictureError, RequestError, UnknownVideoError
from resight.library import Library


def _date(text: str) -> datetime:
    try:
        return datetime.fromisoformat(text.strip())
    except ValueError:
        raise typer.BadParameter("write a date as 2026-03-31, or a time as 2026-03-31T18:00+02:00") from None


def search(
    library: Library,
    pictures: Annotated[list[str], typer.Argument(metavar="PICTURE", help="With --at, a stored video's id.")],
    top: Annotated[int, typer.Option(min=1, max=1000, metavar="K", help="The most hits to give.")] = 100,
    box: BoxText = None,
    at: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", help="Take the example from a stored video at this time."),
    ] = None,
    video: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Only this video. Repeatable.")
    ] = None,
    uploader: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Only this uploader's videos. Repeatable.")
    ] = None,
    since: Annotated[
        datetime | None, typer.Option(parser=_date, metavar="DATE", help="Only uploads from then on (UTC).")
    ] = None,
    before: Annotated[
        datetime | None, typer.Option(parser=_date, metavar="DATE", help="Only uploads before then (UTC).")
    ] = None,
    deadline: Annotated[
        float | None, typer.Option(min=0, metavar="SECONDS", help="For each picture. [default: none]")
    ] = None,
    sheet: Annotated[Path | None, typer.Option(metavar="FILE", help="Draw the hits in this picture.")] = None,
    as_json: Json = False,
) -> None:
    """Find where the thing in each picture appears, in time and space."""
    part, searches, refused = box_from(box), [], False
    for picture in pictures:
        try:
            found = library.search(
                picture,
                box=part,
                at_s=at,
                top=top,
                videos=video or (),
                uploaders=uploader or (),
                since=since,
                before=before,
                deadline_s=deadline,
            )
        except (PictureError, RequestError, UnknownVideoError) as error:
            terminal.complain(f"{picture}: {error}")
            refused = True
            continue
        if as_json:
            terminal.print_json(found)
        else:
            tables.print_sightings(found)
        if sheet:
            searches.append((library.example(picture, box=part, at_s=at), found))
    if searches and sheet:
        library.sightings_sheet(searches, sheet)
        terminal.tell(f"Wrote {sheet}")
    if refused:
        raise typer.Exit(1)
