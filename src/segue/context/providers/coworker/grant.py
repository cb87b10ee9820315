"""Get, refresh and revoke an OAuth grant with the MCP SDK.

Segue stores the tokens itself, so that no token is stored before its owner is verified.
"""

import logging
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, TypeVar
from urllib.parse import urlsplit

import anyio
import httpx2
from mcp.client import oauth

from segue.core.errors import SegueError
from segue.core.http import LOOPBACK

Value = TypeVar("Value")
SCOPE = "mcp:tools"
SETTINGS = oauth.ServerSettings(scopes=[SCOPE])


def obtain(url: str) -> oauth.Tokens:
    """Log in, with PKCE. The SDK opens a browser, and prints the address for a machine that has none."""

    async def log_in() -> oauth.Tokens:
        browser = oauth.BrowserAuth("Segue", server_settings={url: SETTINGS}, http_client_factory=partial(client, url))
        auth = browser.for_server(url)
        await auth.authorize()
        tokens = await auth.get_tokens()
        if not tokens:
            raise oauth.AuthorizationFailedError
        return tokens

    return quietly(log_in)


def refresh(url: str, tokens: oauth.Tokens) -> oauth.Tokens:
    """Exchange the refresh token for new tokens. The old refresh token stops working."""
    return quietly(lambda: oauth.OAuthSteps().refresh(_context(url), tokens))


def revoke(url: str, tokens: oauth.Tokens) -> bool:
    """Ask the service to end the grant, and say whether it did."""
    try:
        return quietly(lambda: oauth.OAuthSteps().revoke(_context(url), tokens))
    except SegueError:
        return False


def client(url: str, **options: Any) -> httpx2.AsyncClient:
    """Return an HTTP client for `url`. It skips any proxy for loopback, where a token travels unencrypted."""
    return httpx2.AsyncClient(trust_env=urlsplit(url).hostname not in LOOPBACK, **options)


def quietly(work: Callable[[], Awaitable[Value]]) -> Value:
    """Run async work with logging off, and turn any error into fixed words.

    The libraries' logs and errors may quote a query, an account or a reply.
    """
    previous_level = logging.root.manager.disable
    logging.disable()
    try:
        return anyio.run(work)
    except Exception as error:
        raise _in_fixed_words(error) from None
    finally:
        logging.disable(previous_level)


def refused() -> SegueError:
    """Return the error for a grant that Coworker no longer accepts."""
    hint = "Check the account's access. Then run segue context disconnect, and connect again."
    return SegueError("context_unauthorized", "Coworker no longer accepts this connection.", hint)


def unavailable(problem: str = "cannot be reached, or is failing") -> SegueError:
    """Return the error for an outage. `problem` completes the sentence "Coworker ..."."""
    return SegueError("context_unavailable", f"Coworker {problem}.", "Check the network, and try again later.")


def _in_fixed_words(error: BaseException) -> SegueError:
    """Return the error to show in place of a library's error."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, SegueError):
        return error
    if isinstance(error, oauth.AuthorizationFailedError):
        return SegueError("login_failed", "The login was declined, failed or took too long.", "Connect again.")
    if isinstance(error, oauth.AuthorizationRequiredError):
        return refused()
    return unavailable()


def _context(url: str) -> oauth.StepContext:
    return oauth.StepContext(server_url=url, settings=SETTINGS, http_client_factory=partial(client, url))
