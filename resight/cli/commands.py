"""Makes commands of functions, and holds the options and the handling of ids that commands share."""

import inspect
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from enum import StrEnum
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from resight.admin.setup import require_library
from resight.cli import terminal
from resight.errors import UnknownVideoError
from resight.library import Library
from resight.settings import Settings, load_settings

if TYPE_CHECKING:
    from resight.vision.instance_search.example_files import Box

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
Command = Callable[..., None]
_Answer = TypeVar("_Answer")
NEED_NO_LIBRARY = {
    "resight": {"ingest", "serve", "consume", "submit", "migrate", "restore"}
    | {"demo", "doctor", "evaluate", "train", "download-models"},
    **{group: {"create"} for group in ("bank", "token", "topics")},
}
"""These commands of each group begin a library, or use none. The others refuse a mistyped data folder."""
_opened: list[Library] = []
"""A command's library is kept until the process ends, so that no time is spent on freeing its networks."""
_COMMON = [
    inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=option)
    for name, option in {"data": Data, "config": Config, "assignments": Set, "preset": Preset}.items()
]


class ActionWord(StrEnum):
    REVIEW = "review"
    BLOCK = "block"
    ALLOW = "allow"


class Commands(typer.Typer):
    def __init__(self, name: str, summary: str) -> None:
        super().__init__(
            name=name,
            help=summary,
            no_args_is_help=True,
            add_completion=False,
            pretty_exceptions_enable=False,
            rich_markup_mode=None,
        )

    def add(self, function: Command) -> Command:
        """A first parameter of type Settings or Library is made from --data, --config, --set and --preset."""
        name = function.__name__.strip("_").replace("_", "-")
        needs_library = name not in NEED_NO_LIBRARY.get(str(self.info.name), ())
        self.command(name)(_with_common_options(function, needs_library))
        return function


def _with_common_options(function: Command, needs_library: bool) -> Command:
    first, *own = inspect.signature(function).parameters.values()
    if first.annotation not in (Settings, Library):
        return function

    @wraps(function)
    def command(**given: Any) -> None:
        settings = settings_from(*(given.pop(option.name) for option in _COMMON))
        if needs_library:
            require_library(settings)
        if first.annotation is Settings:
            return function(settings, **given)
        with Library(settings) as library:
            _opened.append(library)
            return function(library, **given)

    command.__signature__ = inspect.Signature([*own, *_COMMON])  # type: ignore[attr-defined]
    command.__annotations__ = {each.name: each.annotation for each in (*own, *_COMMON)}
    return command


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
