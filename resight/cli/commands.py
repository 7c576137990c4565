"""Makes commands of functions, and gives each the options that all of them take."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any

import typer

from resight.cli.options import Config, Data, Preset, Set, settings_from
from resight.library import Library
from resight.settings import Settings
from resight.storage.catalog import Catalog

Command = Callable[..., None]

NEED_NO_LIBRARY = {
    "resight": {"ingest", "serve", "consume", "submit", "migrate", "restore"}
    | {"demo", "doctor", "evaluate", "train", "download-models"},
    **{group: {"create"} for group in ("bank", "token", "topics")},
}
"""The commands of each group that begin a library, or use none. The others refuse a mistyped data folder."""

_COMMON = [
    inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=option)
    for name, option in {"data": Data, "config": Config, "assignments": Set, "preset": Preset}.items()
]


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
            Catalog.require(settings)
        if first.annotation is Settings:
            return function(settings, **given)
        with Library(settings) as library:
            return function(library, **given)

    command.__signature__ = inspect.Signature([*own, *_COMMON])  # type: ignore[attr-defined]
    command.__annotations__ = {each.name: each.annotation for each in (*own, *_COMMON)}
    return command
