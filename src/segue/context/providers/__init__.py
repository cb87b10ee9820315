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

# The address of its service. One that has none needs no account.
PROVIDERS: dict[str, str | None] = {"history": None, "coworker": "https://odin.coworker.ai/mcp"}
PROBLEMS: dict[str, Problem] = {"context_unauthorized": "unauthorized", "wrong_account": "unauthorized"}
OUTAGES = (*PROBLEMS, "not_connected", "context_unavailable", "no_keyring")


class Request(NamedTuple):
    """`own` has the conversations that are asking, as `tool:id`."""

    query: str
    workcopy: WorkCopy
    own: frozenset[str]


class Provider(ABC):
    """Its errors are fixed texts. All but `search` are for one with a login, and run under the connection's lock."""

    @abstractmethod
    def search(self, connection: Connection, request: Request) -> Retrieved: ...

    def log_in(self, connection: Connection) -> Connection:
        """Verify who logged in, and only then store the credentials."""
        return connection

    def authorize(self, connection: Connection) -> Connection:
        """Ask the service whether the grant still holds, and for the same person. It never searches."""
        return connection

    def log_out(self, connection: Connection) -> bool:
        """Forget the credentials, and say whether the service revoked them."""
        return False


def provider_of(connection: Connection) -> Provider:
    if connection.provider not in PROVIDERS:
        raise SegueError("context_unavailable", "The connection's provider is unknown to this Segue.", "Upgrade Segue.")
    try:
        provider: Provider = import_module(f"{__name__}.{connection.provider}").Source()
    except ImportError:
        hint = "Install Segue again, with its dependencies."
        raise SegueError("context_unavailable", "A library that the provider needs is missing.", hint) from None
    return provider


def reauthorize(connection: Connection) -> Connection:
    """With no login this only reads, so that it works from an agent's sandbox."""
    if not connection.login:
        return connections.still(connection)
    with _noting_problems(connection), connections.locked(connection.alias):
        connection = connections.still(connection)
        connection = replace(provider_of(connection).authorize(connection), problem=None)
        connections.save(connection)
    return connection


def search(connection: Connection, request: Request) -> Retrieved:
    with _noting_problems(connection):
        return provider_of(connection).search(connection, request)


@contextmanager
def _noting_problems(connection: Connection) -> Iterator[None]:
    """So that what is reported offline does not hide a failure."""
    try:
        yield
    except SegueError as error:
        if connection.login and error.code != "busy":
            with connections.locked(connection.alias):
                problem = PROBLEMS.get(error.code, "unavailable")
                connections.save(replace(connections.still(connection), problem=problem))
        raise
