"""Verify who holds a grant, by the claims that Coworker signed into its access token."""

from typing import Any

import jwt
from mcp.client.oauth import Tokens
from msgspec.structs import replace

from segue.context.connections import Login
from segue.context.providers.coworker.grant import SCOPE, unavailable
from segue.core.errors import SegueError
from segue.core.http import Service

CLAIMS = ["exp", "iat", "iss", "aud", "sub", "email", "network", "client_id", "scope"]
LEEWAY = 60  # seconds by which the clocks may differ


def verified(tokens: Tokens, login: Login) -> Login:
    """Check that the tokens are for the account in `login`, and return `login` updated with the signed claims.

    The errors do not name the account that was found instead.
    """
    # After the first login the issuer is pinned, so that the service cannot name another.
    claims = _claims(tokens, login.issuer or tokens.authorization_server.issuer)
    is_for_segue = tokens.client and claims["client_id"] == tokens.client.client_id
    if not is_for_segue or SCOPE not in str(claims["scope"]).split():
        raise _unproven()

    hint = "Log out of Coworker in the browser, or use a private window, and connect again."
    if str(claims["email"]).lower() != login.account.lower():
        raise SegueError("wrong_account", "The login is not for the account that you named.", hint)
    if str(claims["network"]).lower() != login.workspace.lower():
        raise SegueError("wrong_account", "The login is not for the workspace that you named.", hint)
    # An email address can pass to another person, but the subject cannot.
    if login.subject and login.subject != claims["sub"]:
        raise SegueError("wrong_account", "The account belongs to someone else now than at the login.", hint)
    return replace(login, issuer=claims["iss"], subject=claims["sub"], expires_at=float(claims["exp"]))


def _claims(tokens: Tokens, issuer: str) -> dict[str, Any]:
    """Verify the access token's signature, and return its claims.

    The keys are fetched each time, so a new signing key needs no special case.
    """
    keys = _keys(issuer)
    try:
        key_id = jwt.get_unverified_header(tokens.access_token)["kid"]
        key = jwt.PyJWKSet.from_dict(keys)[key_id]
        return jwt.decode(
            tokens.access_token,
            key,
            algorithms=["RS256"],
            issuer=issuer,
            audience=issuer,
            leeway=LEEWAY,
            options={"require": CLAIMS},
        )
    except (jwt.PyJWTError, LookupError, TypeError, ValueError, AttributeError):
        raise _unproven() from None


def _keys(issuer: str) -> dict[str, Any]:
    """Fetch the signing keys, only from the issuer's own origin. The SDK does not keep their address."""
    try:
        service = Service("Coworker", issuer, {}, "")
        metadata = service.call("GET", "/.well-known/oauth-authorization-server").json(dict[str, Any])
        return service.call("GET", str(metadata.get("jwks_uri"))).json(dict[str, Any])
    except (SegueError, ValueError):
        raise unavailable("does not give the keys that prove who logged in") from None


def _unproven() -> SegueError:
    hint = "Check the service's address and this machine's clock."
    return SegueError("context_unauthorized", "The access token does not prove who logged in.", hint)
