"""The moderators' web pages."""

from flask import current_app

from resight.services import ServerServices


def services() -> ServerServices:
    """Return the services of the console that is answering this request."""
    found: ServerServices = current_app.extensions["resight"]
    return found
