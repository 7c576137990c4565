"""Settings of the console. Its address, certificate and tokens are those of `api`."""

from typing import Annotated

from pydantic import Field, PositiveFloat

from resight.settings.base import Group


class ConsoleSettings(Group):
    enabled: bool = True
    """Whether `serve` serves it."""
    port: Annotated[int, Field(ge=0, le=65535)] | None = None
    """By default the first that is free from 8470 up. 0 takes any free one."""
    names: tuple[str, ...] = ()
    """The host names that browsers reach it by, besides loopback's. They count once tokens are needed.

    If there are none, a console that listens beyond loopback answers to any name.
    """
    threads: int = Field(default=16, ge=4)
    """Requests that are answered at once. Uploads may take half of them."""
    stall_s: PositiveFloat = 30
    """How long a browser may stay silent while it sends. More suits poor lines, and holds a thread longer."""
