"""Who holds a grant, by the claims that Coworker signed into its access token."""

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
    """`login` with what was signed. Its errors do not say who it was instead."""
    claims = _claims(tokens, login.issuer or tokens.authorization_server.issuer)
    is_ours = tokens.client and claims["client_id"] == tokens.client.client_id
    if not (is_ours and SCOPE in str(claims["scope"]).split()):
        raise _unproven()
    hint = "Log out of Coworker in the browser, or use a private window, and connect again."
    for claim, wanted, what in (("email", login.account, "account"), ("network", login.workspace, "workspace")):
        if str(claims[claim]).lower() != wanted.lower():
            raise SegueError("wrong_account", f"The login is not for the {what} that you named.", hint)
    if login.subject not in ("", claims["sub"]):
        raise SegueError("wrong_account", "The account now stands for someone else than at the login.", hint)
    return replace(login, issuer=claims["iss"], subject=claims["sub"], expires_at=float(claims["exp"]))


def _claims(tokens: Tokens, issuer: str) -> dict[str, Any]:
    """The keys are fetched each time, so a new one needs no special case."""
    keys = _keys(issuer)
    try:
        key = jwt.PyJWKSet.from_dict(keys)[jwt.get_unverified_header(tokens.access_token)["kid"]]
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
    """From the issuer's own origin alone. The SDK does not keep their address with the tokens."""
    try:
        service = Service("Coworker", issuer, {}, "")
        metadata = service.call("GET", "/.well-known/oauth-authorization-server").json(dict[str, Any])
        return service.call("GET", str(metadata.get("jwks_uri"))).json(dict[str, Any])
    except (SegueError, ValueError):
        raise unavailable("does not give the keys that prove who logged in") from None


def _unproven() -> SegueError:
    hint = "Check the service's address and this machine's clock."
    return SegueError("context_unauthorized", "The access token does not prove who logged in.", hint)
