"""Coworker, a hosted search over a company's sources: MCP over HTTP, with OAuth."""

from contextlib import suppress

from mcp.client.oauth import Tokens
from msgspec.structs import replace

from segue.context.connections import Connection, Login
from segue.context.packets import Retrieved
from segue.context.providers import Provider, Request
from segue.context.providers.coworker import grant, searching
from segue.context.providers.coworker.identity import verified
from segue.context.store import hiding_paths
from segue.context.token_store import TokenStore
from segue.core.errors import SegueError


class Source(Provider):
    """Searches Coworker as the user who logged in."""

    def log_in(self, connection: Connection) -> Connection:
        """Log in through the browser, and store the tokens. A login that cannot be verified or stored is revoked."""
        login, store = _login_and_store(connection)
        store.check()
        tokens = grant.obtain(login.url)
        try:
            login = verified(tokens, login)
            with hiding_paths():
                store.create(tokens.model_dump_json())
        except SegueError as error:
            if grant.revoke(login.url, tokens):
                outcome = "The login was not stored, and it was revoked."
            else:
                outcome = "The login was not stored. Segue could not revoke it, so revoke it in Coworker."
            raise SegueError(error.code, f"{error.message} {outcome}", error.hint) from None
        return replace(connection, login=login)

    def authorize(self, connection: Connection) -> Connection:
        """Refresh the tokens, and check that they are still the same person's.

        Only a refresh shows that a grant was revoked, because its access token works until it expires.
        """
        login, store = _login_and_store(connection)
        tokens = grant.refresh(login.url, _tokens(store))
        store.write(tokens.model_dump_json())  # before anything can fail, since the old refresh token is spent
        return replace(connection, login=verified(tokens, login))

    def search(self, connection: Connection, request: Request) -> Retrieved:
        """Search with the stored tokens, after checking whose they are."""
        login, store = _login_and_store(connection)
        tokens = _tokens(store)
        verified(tokens, login)  # another command may have refreshed them since
        return searching.search(login.url, tokens.access_token, request.query)

    def log_out(self, connection: Connection) -> bool:
        """Revoke the grant and forget the key. Say whether Coworker confirmed the revocation."""
        login, store = _login_and_store(connection)
        try:
            return grant.revoke(login.url, _tokens(store))
        finally:
            with suppress(SegueError):
                store.forget_key()


def _login_and_store(connection: Connection) -> tuple[Login, TokenStore]:
    assert connection.login
    return connection.login, TokenStore(connection.alias, connection.login.key_in_file)


def _tokens(store: TokenStore) -> Tokens:
    try:
        return Tokens.model_validate_json(store.read())
    except ValueError:  # they were saved by another version of the SDK
        raise grant.refused() from None
