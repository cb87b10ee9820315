"""A connection's private record. It holds no credential, so that readiness can read it offline."""

from contextlib import AbstractContextManager
from typing import Literal

from msgspec import Struct

from segue.context.store import LOCK_SECONDS, context_vault
from segue.core.errors import SegueError
from segue.core.vault import Vault

Problem = Literal["unauthorized", "unavailable"]
RECORD = "connection"


class Login(Struct, frozen=True):
    """The account and workspace that the user meant to log in to.

    `issuer`, `subject` and `expires_at` come from the last access token that the service signed.
    """

    url: str
    account: str
    workspace: str
    key_in_file: bool
    issuer: str = ""
    subject: str = ""
    expires_at: float = 0


class Connection(Struct, frozen=True):
    """This machine's link to a provider of context.

    `id` is new at each connect, so that an alias that was connected again counts as another connection.
    `allowed` lists the products that may receive its packets.
    `problem` says how the last call to its service failed.
    """

    alias: str
    id: str
    provider: str
    allowed: list[str]
    login: Login | None = None
    is_enabled: bool = True
    has_searched: bool = False
    problem: Problem | None = None

    def admit(self, product: str) -> None:
        """Refuse a product that is not allowed to receive this connection's packets."""
        if product not in self.allowed:
            hint = "Use an allowed participant, or connect again with another --allow."
            raise SegueError("recipient_refused", f"{product} is not allowed to receive this context.", hint)


def folder_of(alias: str) -> Vault:
    """Return the folder that holds a connection's record, tokens and packets."""
    return context_vault("connections").inner(alias)


def locked(alias: str) -> AbstractContextManager[int]:
    """Lock a connection's record, tokens and packets.

    The lock file lies beside the connection's folder, because a disconnect removes that folder.
    """
    return context_vault("connections").locked(alias, LOCK_SECONDS)


def load(alias: str) -> Connection | None:
    """Return the connection with this alias, even if it is disabled, or None."""
    return folder_of(alias).read(RECORD, Connection)


def save(connection: Connection) -> None:
    """Write the connection's record. The caller holds its lock."""
    folder_of(connection.alias).write(RECORD, connection)


def aliases() -> list[str]:
    """Return the aliases of all connections on this machine."""
    records = context_vault("connections").folder.glob(f"*/{RECORD}.json")
    return sorted(record.parent.name for record in records)


def enabled(alias: str) -> Connection:
    """Return the connection with this alias. Raises `not_connected` if it is missing or disabled."""
    connection = load(alias)
    if not connection or not connection.is_enabled:
        raise SegueError("not_connected", "The context connection is not set up here.", "Run segue context connect.")
    return connection


def reload(connection: Connection) -> Connection:
    """Read the connection's record again. Raises `context_changed` if it was disconnected or replaced meanwhile."""
    current = load(connection.alias)
    if not current or not current.is_enabled or current.id != connection.id:
        raise changed_error()
    return current


def changed_error() -> SegueError:
    """Return the error for a session whose repository or connection is no longer what it started with."""
    message = "The repository or the context connection has changed since the work item was selected."
    return SegueError("context_changed", message, "Start a new session: segue session start --work-item KEY")
