"""Where evidence comes from. A provider is a module of this package with a class `Source`, and a line in PROVIDERS."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import NamedTuple

from msgspec.structs import replace

from segue.context import connections
from segue.context.connections import Connection, Problem
from segue.context.packets import Retrieved
from segue.core.errors import SegueError
from segue.core.workcopy import WorkCopy

# Each provider's default address. A provider without an address needs no account.
PROVIDERS: dict[str, str | None] = {"history": None, "coworker": "https://odin.coworker.ai/mcp"}
# The problem that an error code stands for. Any other code stands for "unavailable".
PROBLEMS: dict[str, Problem] = {"context_unauthorized": "unauthorized", "wrong_account": "unauthorized"}
# The error codes which mean that the provider cannot be used now.
OUTAGES = (*PROBLEMS, "not_connected", "context_unavailable", "no_keyring")


class Request(NamedTuple):
    """A search to make. `askers` names the conversations that are asking, as `tool:id`."""

    query: str
    workcopy: WorkCopy
    askers: frozenset[str]


class Provider(ABC):
    """A source of context. Its errors use fixed words, so that they reveal no query, account or reply.

    Only a provider with a login overrides the methods other than `search`. Those run under the connection's lock.
    """

    @abstractmethod
    def search(self, connection: Connection, request: Request) -> Retrieved:
        """Return the excerpts that best match the request."""

    def log_in(self, connection: Connection) -> Connection:
        """Log the user in, verify who logged in, and only then store the credentials."""
        return connection

    def authorize(self, connection: Connection) -> Connection:
        """Ask the service whether the grant still holds, and for the same person. It never searches."""
        return connection

    def log_out(self, connection: Connection) -> bool:
        """Forget the credentials, and say whether the service revoked them."""
        return False


def provider_of(connection: Connection) -> Provider:
    """Load the connection's provider. It is imported only now, because its libraries may be slow to import."""
    if connection.provider not in PROVIDERS:
        raise SegueError("context_unavailable", "The connection's provider is unknown to this Segue.", "Upgrade Segue.")
    try:
        provider: Provider = import_module(f"{__name__}.{connection.provider}").Source()
    except ImportError:
        hint = "Install Segue again, with its dependencies."
        raise SegueError("context_unavailable", "A library that the provider needs is missing.", hint) from None
    return provider


def reauthorize(connection: Connection) -> Connection:
    """Confirm that the connection's grant still holds, and return the updated connection.

    A connection without a login is only read, so that this works from an agent's sandbox.
    """
    if not connection.login:
        return connections.reload(connection)
    with _noting_problems(connection), connections.locked(connection.alias):
        connection = connections.reload(connection)
        authorized = provider_of(connection).authorize(connection)
        connection = replace(authorized, problem=None)
        connections.save(connection)
    return connection


def search(connection: Connection, request: Request) -> Retrieved:
    """Run a search with the connection's provider."""
    with _noting_problems(connection):
        return provider_of(connection).search(connection, request)


@contextmanager
def _noting_problems(connection: Connection) -> Iterator[None]:
    """Save a failure in the connection's record, so that an offline status does not hide it."""
    try:
        yield
    except SegueError as error:
        if connection.login and error.code != "busy":
            with connections.locked(connection.alias):
                problem = PROBLEMS.get(error.code, "unavailable")
                connections.save(replace(connections.reload(connection), problem=problem))
        raise
