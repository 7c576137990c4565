"""Keeps other sites from driving or reading the console through a moderator's browser.

A site is a scheme, a host and a port, so another port of localhost is another site.
"""

from urllib.parse import urlsplit

from flask import Response, request
from werkzeug.exceptions import Forbidden, MisdirectedRequest

from resight.admin.access import is_loopback
from resight.console import services

FILES = ("pictures.picture", "playback.clip", "audit.export", "hash_lists.export")
"""These endpoints serve no page, so another site may not link to them."""
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; connect-src 'self'; "
        "media-src blob:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


def check_host() -> None:
    """Refuse unknown host names, or a site could point its own name here and be the console's origin."""
    name, settings = urlsplit(f"//{request.host}").hostname or "", services().settings
    if is_loopback(name):
        return
    listed = [each.lower() for each in settings.console.names]
    is_ours = name in listed if listed else not is_loopback(settings.api.host)
    if not is_ours or not services().access.needs_tokens:
        raise MisdirectedRequest(
            f"The console does not answer to the name {name}. Use 127.0.0.1, "
            "or make a token and list the name in console.names."
        )


def check_site() -> None:
    """Another site may link to a page, and do nothing more."""
    is_link = request.method == "GET" and request.headers.get("Sec-Fetch-Dest", "document") == "document"
    if is_from_elsewhere() and (not is_link or request.endpoint in FILES):
        raise Forbidden("Another site sent this request, so it was not carried out.")


def is_from_elsewhere() -> bool:
    """Browsers send Sec-Fetch-Site to loopback and over TLS, and Origin with every form in any case."""
    if site := request.headers.get("Sec-Fetch-Site"):
        return site not in ("same-origin", "none")
    source = request.headers.get("Origin") or request.headers.get("Referer")
    return source is not None and source.split("/")[2:3] != [request.host]


def add_headers(response: Response) -> Response:
    response.headers.update(HEADERS)
    # No frame is left in the browser's cache, to outlive its video or the session.
    response.headers.setdefault("Cache-Control", "no-store")
    return response
