"""Makes commands of functions, and gives each the options that all of them take."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any

import typer

from resight.cli.options import Config, Data, Preset, Set, settings_from
from resight.operations.library import Library
from resight.settings import Settings

Command = Callable[..., None]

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
        self.command(function.__name__.strip("_").replace("_", "-"))(_with_common_options(function))
        return function


def _with_common_options(function: Command) -> Command:
    first, *own = inspect.signature(function).parameters.values()
    if first.annotation not in (Settings, Library):
        return function

    @wraps(function)
    def command(**given: Any) -> None:
        settings = settings_from(*(given.pop(option.name) for option in _COMMON))
        if first.annotation is Settings:
            return function(settings, **given)
        with Library(settings) as library:
            return function(library, **given)

    command.__signature__ = inspect.Signature([*own, *_COMMON])  # type: ignore[attr-defined]
    command.__annotations__ = {each.name: each.annotation for each in (*own, *_COMMON)}
    return command
