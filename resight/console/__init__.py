"""The moderators' web pages: a thin face on the operations."""

from resight.console.server import serving

__all__ = ["serving"]
