"""Signing in and out. The server keeps no session, so any of several may answer any request.

A cookie holds the token, which is checked at every request. Browsers send a host's cookies to all of its
ports. So a session has a random path, and its cookie goes only to addresses under that path. The pages'
script keeps one such path for the whole browser, so that a second sign-in replaces the first.
"""

import re
import secrets
from collections.abc import Callable, Iterable
from functools import wraps
from typing import ParamSpec, TypeVar
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from flask import Blueprint, Response, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from resight.admin.access import Caller, Right
from resight.console import services
from resight.console.replies import done, is_scripted
from resight.errors import UnknownCallerError

COOKIE = "resight"
_SESSION_PATH = re.compile(r"/s/[0-9a-f]{16}(?=/|$)")
_OWN_PAGE = re.compile(r"/([a-z][!-~]*)?")

_Arguments = ParamSpec("_Arguments")
_Reply = TypeVar("_Reply")

blueprint = Blueprint("sessions", __name__)


def under_session_paths(app: WSGIApplication) -> WSGIApplication:
    """Take a session's path as the root, so that routes never see it and every link keeps it."""

    def mounted(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if found := _SESSION_PATH.match(environ["PATH_INFO"]):
            environ["SCRIPT_NAME"] = found[0]
            environ["PATH_INFO"] = environ["PATH_INFO"][found.end() :] or "/"
        return app(environ, start_response)

    return mounted


def identify() -> ResponseReturnValue | None:
    """Find out who is calling, before the request's body is read."""
    if request.endpoint == "static":
        return None
    bearer = request.authorization and request.authorization.token
    cookie = request.cookies.get(COOKIE, "") if request.script_root else ""
    g.caller = services().access.caller(bearer or cookie)
    if g.caller or request.blueprint == blueprint.name:
        return None
    if request.method != "GET" or is_scripted():
        raise UnknownCallerError("this session has ended, or its token was revoked: sign in again")
    wanted = request.full_path.removesuffix("?") if request.endpoint else "/"
    return render_template("sign_in.html", wanted=wanted), 401


def caller() -> Caller:
    found: Caller = g.caller
    return found


def may(any_of: Right) -> bool:
    return bool(g.get("caller") and caller().rights & any_of)


def needs(rights: Right) -> Callable[[Callable[_Arguments, _Reply]], Callable[_Arguments, _Reply]]:
    """Any one of the rights admits to the view."""

    def guard(view: Callable[_Arguments, _Reply]) -> Callable[_Arguments, _Reply]:
        @wraps(view)
        def guarded(*arguments: _Arguments.args, **named: _Arguments.kwargs) -> _Reply:
            caller().require(rights, "this")
            return view(*arguments, **named)

        return guarded

    return guard


@blueprint.get("/sign-in")
def page() -> ResponseReturnValue:
    return redirect(url_for("home")) if g.caller else render_template("sign_in.html", wanted="/")


@blueprint.post("/sign-in")
def sign_in() -> Response:
    """Whoever signs in again on a page that was theirs stays on it, with all that they have typed."""
    token, wanted = request.form["token"].strip(), request.form.get("wanted", "")
    if (found := services().access.caller(token)) is None:
        raise UnknownCallerError("that token is unknown, or was revoked")
    root = _browsers_root() or f"/s/{secrets.token_hex(8)}"
    resumes = root == request.script_root and request.form.get("was") == found.name
    reply = done("" if resumes else root + (wanted if _OWN_PAGE.fullmatch(wanted) else "/"))
    # Behind a proxy that ends TLS, only the origin shows it.
    is_secure = request.is_secure or str(request.origin).startswith("https:")
    reply.set_cookie(COOKIE, token, path=f"{root}/", secure=is_secure, httponly=True, samesite="Strict")
    return reply


@blueprint.post("/sign-out")
def sign_out() -> Response:
    reply = done(url_for(".page"), "You are signed out.")
    for root in {request.script_root, _browsers_root()}:
        reply.delete_cookie(COOKIE, path=f"{root}/")
    return reply


def _browsers_root() -> str:
    """Return the path that the pages' script sends. Anyone can make a link with one in its address."""
    root = request.form.get("root", "")
    return root if _SESSION_PATH.fullmatch(root) else ""
