"""How forms are answered, and how faults are told.

The pages' script sends a form itself and is answered in JSON. So on a fault the page stays as it is, with
its text and its chosen files. A browser without the script gets a redirect, or a page that repeats the text.
"""

import logging
from collections.abc import Iterable
from http import HTTPStatus

from flask import Response, jsonify, make_response, redirect, render_template, request
from werkzeug.exceptions import BadRequestKeyError, HTTPException

from resight import errors
from resight.errors import (
    DamagedBlobError,
    PictureError,
    ResightError,
    StoreError,
    UnknownVideoError,
    VideoError,
)

logger = logging.getLogger(__name__)

_STATUSES: dict[type[ResightError], HTTPStatus] = {
    errors.NameTakenError: HTTPStatus.CONFLICT,
    errors.RequestError: HTTPStatus.BAD_REQUEST,
    VideoError: HTTPStatus.BAD_REQUEST,
    PictureError: HTTPStatus.BAD_REQUEST,
    errors.UnknownCallerError: HTTPStatus.UNAUTHORIZED,
    errors.ForbiddenError: HTTPStatus.FORBIDDEN,
    UnknownVideoError: HTTPStatus.NOT_FOUND,
    errors.UnknownObjectError: HTTPStatus.NOT_FOUND,
    errors.UnknownBankError: HTTPStatus.NOT_FOUND,
    errors.ConflictError: HTTPStatus.CONFLICT,
    errors.BusyError: HTTPStatus.SERVICE_UNAVAILABLE,
}
_REMEDIES = {errors.UnknownCallerError: "sign-in", errors.ConflictError: "reload"}
"""The pages' script offers these beside a refusal."""
_OPENING_WORDS = ("a", "an", "no", "not", "the", "this", "that", "there", "too", "give")
_TYPED = {"name": "Name", "id": "Id", "note": "Note", "reason": "Reason", "external_id": "Your own id"}


def is_scripted() -> bool:
    return request.headers.get("X-Requested-With") == "resight"


def done(url: str, said: str = "") -> Response:
    """End a change: go to a page, and say there what was done."""
    return jsonify(go=url, said=said) if is_scripted() else make_response(redirect(url, HTTPStatus.SEE_OTHER))


def download(lines: Iterable[str], name: str, mimetype: str) -> Response:
    """Stream a file, which the browser saves under a name of ours."""
    return Response(lines, mimetype=mimetype, headers={"Content-Disposition": f"attachment; filename={name}"})


def tell_fault(error: Exception) -> Response:
    for kind, remedy in _REMEDIES.items():
        if isinstance(error, kind):
            return refuse(*explain(error), remedy=remedy)
    return refuse(*explain(error))


def refuse(status: HTTPStatus, cause: str, **for_script: object) -> Response:
    if is_scripted():
        return make_response(jsonify(error=cause, **for_script), status)
    # A form that was refused unread stays unread: it may be huge, or another site's.
    form = vars(request).get("form", {})
    typed = {label: form[name] for name, label in _TYPED.items() if form.get(name)}
    return make_response(render_template("fault.html", status=status, cause=cause, typed=typed), status)


def explain(error: Exception) -> tuple[HTTPStatus, str]:
    """Return the status that an error calls for, and its cause as a sentence that the caller may read."""
    if isinstance(error, BadRequestKeyError):
        return HTTPStatus.BAD_REQUEST, f"The request lacks its {error.args[0]}."
    if isinstance(error, HTTPException):
        return HTTPStatus(error.code or 500), str(error.description)
    for kind, status in _STATUSES.items():
        if isinstance(error, kind):
            return status, sentence(str(error))
    # The causes of our own faults name hosts and paths, which are the operator's business.
    if isinstance(error, StoreError):
        logger.warning("%s failed: %s", request.endpoint, error)
        if isinstance(error, DamagedBlobError):
            return HTTPStatus.INTERNAL_SERVER_ERROR, "Stored data is damaged. The server's log names it."
        return (
            HTTPStatus.SERVICE_UNAVAILABLE,
            "A store is at fault. Try again; the server's log has the cause.",
        )
    logger.error("%s broke", request.endpoint, exc_info=error)
    return HTTPStatus.INTERNAL_SERVER_ERROR, "Something broke. The server's log has the cause."


def sentence(cause: str) -> str:
    """Make a sentence of a cause. It may begin with an id, whose case must stay."""
    begins_with_word = cause.partition(" ")[0] in _OPENING_WORDS
    return (cause[0].upper() + cause[1:] if begins_with_word else cause) + "."
