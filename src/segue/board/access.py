"""Decide who may see the board. Every request passes here first, including those for styles and scripts."""

import base64
import hashlib
import html
import secrets
import time
from typing import NamedTuple

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import HTMLResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from segue.core.socket_owner import is_from_other_user

LOOPBACK = "127.0.0.1"
ONE_TIME_SECONDS = 120
REFUSAL_STYLE = (
    ":root{color-scheme:light dark}body{font:16px/1.6 system-ui;max-width:34em;margin:18vh auto;padding:1em}"
)
REFUSAL_STYLE_HASH = base64.b64encode(hashlib.sha256(REFUSAL_STYLE.encode()).digest()).decode()
POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    f"style-src 'self' 'sha256-{REFUSAL_STYLE_HASH}'",
    "img-src 'self'",
    "connect-src 'self'",
    "form-action 'self'",
    "base-uri 'none'",
    "frame-ancestors 'none'",
)
HEADERS = {
    "Content-Security-Policy": "; ".join(POLICY),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",  # or a browser may look up the hosts that a conversation links to
    "X-Frame-Options": "DENY",
}


class Entrance(NamedTuple):
    """The two addresses that let a browser in.

    `url` is for the person, and works while the board runs. `one_time_url` is for starting a browser, whose command
    line other users can read. That address works once, and only for two minutes.
    """

    url: str
    one_time_url: str


class Refusal(NamedTuple):
    """Why a request gets no answer. The text is fixed, and repeats nothing of the request."""

    status: int
    title: str
    advice: str


WRONG_HOST = Refusal(403, "This is not the board's address", "Open the address that segue board printed.")
OTHER_USER = Refusal(403, "This board is another user's", "Run segue board to see your own.")
OTHER_SITE = Refusal(403, "Other sites cannot use the board", "Open the address that segue board printed.")
NO_TOKEN = Refusal(
    403, "The board is locked", "Open the address that segue board printed. The token in it is new at each start."
)
READ_ONLY = Refusal(405, "The board is read-only", "Use Segue's commands to change anything.")


class Access:
    """Wraps the app, so that only the person who started the board reaches it, and only to read."""

    def __init__(self, app: ASGIApp, port: int) -> None:
        self._app = app
        self._port = port
        self._token = secrets.token_urlsafe(32)
        self._one_time_token: str | None = secrets.token_urlsafe(32)
        self._started_at = time.monotonic()
        # A browser shares cookies among a host's ports, so the cookie is named for the port and is not the token.
        self._cookie_name = f"segue-board-{port}"
        self._cookie_value = secrets.token_urlsafe(32)

    def entrance(self) -> Entrance:
        """Return the addresses that let a browser in."""
        home = f"http://{LOOPBACK}:{self._port}/"
        return Entrance(url=f"{home}?token={self._token}", one_time_url=f"{home}?token={self._one_time_token}")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Answer a request or refuse it. Either answer gets the security headers."""
        request = Request(scope)
        refusal = self._refusal_of_sender(request)
        has_token = not refusal and self._takes_token(request.query_params.get("token", ""))
        has_cookie = _is_same(request.cookies.get(self._cookie_name, ""), self._cookie_value)
        if not refusal and not has_token and not has_cookie:
            refusal = NO_TOKEN
        if not refusal and request.method not in ("GET", "HEAD"):
            refusal = READ_ONLY

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(HEADERS)
                headers.setdefault("Cache-Control", "no-store")  # private history stays out of the disk cache
                if has_token:
                    cookie = f"{self._cookie_name}={self._cookie_value}; HttpOnly; Path=/; SameSite=Strict"
                    headers.append("Set-Cookie", cookie)
            await send(message)

        answer = _refusal_page(refusal) if refusal else self._app
        await answer(scope, receive, send_with_headers)

    def _refusal_of_sender(self, request: Request) -> Refusal | None:
        """Return the refusal that holds whatever token the request has."""
        # A site can point its own name at loopback. Its requests then arrive under that name.
        host = request.headers.get("host", "").lower()
        if host not in (f"{LOOPBACK}:{self._port}", f"localhost:{self._port}"):
            return WRONG_HOST
        if request.client and is_from_other_user(request.client.port, self._port):
            return OTHER_USER
        # A page on another loopback port counts as the same site, so a browser would send the cookie for that page.
        is_from_other_page = request.headers.get("sec-fetch-site") in ("same-site", "cross-site")
        if is_from_other_page and request.headers.get("sec-fetch-dest") != "document":
            return OTHER_SITE
        return None

    def _takes_token(self, given: str) -> bool:
        """Say whether a token is valid. The one-time token is used up by this."""
        is_in_time = time.monotonic() - self._started_at < ONE_TIME_SECONDS
        if self._one_time_token and is_in_time and _is_same(given, self._one_time_token):
            self._one_time_token = None
            return True
        return _is_same(given, self._token)


def _is_same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())


def _refusal_page(refusal: Refusal) -> HTMLResponse:
    lines = [
        '<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">',
        f"<title>Segue</title><style>{REFUSAL_STYLE}</style>",
        f"<h1>{html.escape(refusal.title)}</h1><p>{html.escape(refusal.advice)}</p>",
    ]
    if refusal == NO_TOKEN:  # a browser holds the cookie back from a link on another site, but not from this link
        lines.append('<p>If the board is already open in this browser, <a href="">continue to the page</a>.</p>')
    headers = {"Allow": "GET, HEAD"} if refusal == READ_ONLY else None
    return HTMLResponse("\n".join(lines), refusal.status, headers)
