"""The options that commands share, and the settings that come of them."""

import json
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from resight.settings import Settings, load_settings

if TYPE_CHECKING:
    from resight.vision.instance_search.pictures import Box

Data = Annotated[
    Path | None, typer.Option("--data", metavar="DIR", help="The data folder. [default: the user's own]")
]
Config = Annotated[Path | None, typer.Option("--config", metavar="FILE", help="A TOML file of settings.")]
Set = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="Any setting, such as inference.cores=4. Repeatable."),
]
Preset = Annotated[
    str | None, typer.Option("--preset", metavar="NAME", help="Work on a video: fast, default or thorough.")
]
Note = Annotated[str, typer.Option(metavar="TEXT", help="Why. The audit keeps it.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")]
Lane = Annotated[str, typer.Option(metavar="NAME", help="The lane, such as backfill.")]
Ids = Annotated[list[str] | None, typer.Argument(metavar="ID", help="By default, every video.")]
Output = Annotated[
    Path | None, typer.Option("--output", "-o", metavar="FILE", help="[default: standard output]")
]
BoxText = Annotated[str | None, typer.Option(metavar="X,Y,W,H", help="Only this part of a picture, in 0..1.")]


class ActionWord(StrEnum):
    REVIEW = "review"
    BLOCK = "block"
    ALLOW = "allow"


def box_from(text: str | None) -> "Box | None":
    if text is None:
        return None
    try:
        x, y, w, h = map(float, text.strip("()[] ").replace(",", " ").split())
    except ValueError:
        raise typer.BadParameter(
            "write four numbers in 0..1, as in 0.1,0.2,0.3,0.4", param_hint="--box"
        ) from None
    return x, y, w, h


def settings_from(
    data: Path | None, config: Path | None, assignments: list[str] | None, preset: str | None = None
) -> Settings:
    overrides: dict[str, Any] = {}
    for assignment in assignments or ():
        name, equals, text = assignment.partition("=")
        *groups, leaf = name.strip().split(".")
        group = overrides
        for step in groups:
            group = group.setdefault(step, {}) if isinstance(group, dict) else group
        if not equals or not isinstance(group, dict):
            raise typer.BadParameter(
                f"{assignment!r} is not of the form group.name=value", param_hint="--set"
            )
        group[leaf] = _value(text.strip())
    flags = {
        name: value for name, value in {"data": data, "config": config, "preset": preset}.items() if value
    }
    return load_settings(**overrides | flags)


def _value(text: str) -> Any:
    """A setting reads its own type from text, except for lists and null."""
    if text.startswith(("[", "{")) or text == "null":
        with suppress(ValueError):
            return json.loads(text)
    return text
