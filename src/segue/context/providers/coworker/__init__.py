"""Coworker, a hosted search over a company's sources: MCP over HTTP, with OAuth."""

from contextlib import suppress

from mcp.client.oauth import Tokens
from msgspec.structs import replace

from segue.context.connections import Connection, Login
from segue.context.packets import Retrieved
from segue.context.providers import Provider, Request
from segue.context.providers.coworker import grant, searching
from segue.context.providers.coworker.identity import verified
from segue.context.store import discreetly
from segue.context.token_store import Seal
from segue.core.errors import SegueError


class Source(Provider):
    def log_in(self, connection: Connection) -> Connection:
        login, seal = _parts(connection)
        seal.check()
        tokens = grant.obtain(login.url)
        try:
            login = verified(tokens, login)
            with discreetly():
                seal.create(tokens.model_dump_json())
        except SegueError as error:
            fate = "it was revoked" if grant.revoke(login.url, tokens) else "revoke it in Coworker, as Segue could not"
            raise SegueError(error.code, f"{error.message} The login was not stored, and {fate}.", error.hint) from None
        return replace(connection, login=login)

    def authorize(self, connection: Connection) -> Connection:
        """A revoked grant's access token works until it expires, so only a refresh can tell."""
        login, seal = _parts(connection)
        tokens = grant.refresh(login.url, _tokens(seal))
        seal.write(tokens.model_dump_json())  # before anything can fail, since the old refresh token is spent
        return replace(connection, login=verified(tokens, login))

    def search(self, connection: Connection, request: Request) -> Retrieved:
        login, seal = _parts(connection)
        tokens = _tokens(seal)
        verified(tokens, login)  # another command may have refreshed them since
        return searching.search(login.url, tokens.access_token, request.query)

    def log_out(self, connection: Connection) -> bool:
        login, seal = _parts(connection)
        try:
            return grant.revoke(login.url, _tokens(seal))
        finally:
            with suppress(SegueError):
                seal.forget_key()


def _parts(connection: Connection) -> tuple[Login, Seal]:
    assert connection.login
    return connection.login, Seal(connection.alias, connection.login.key_in_file)


def _tokens(seal: Seal) -> Tokens:
    try:
        return Tokens.model_validate_json(seal.read())
    except ValueError:  # they were saved by another version of the SDK
        raise grant.refused() from None
