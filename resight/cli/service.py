"""The commands that run and look after a service."""

from collections.abc import Callable

COMMANDS: tuple[Callable[..., None], ...] = ()
