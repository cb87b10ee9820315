"""A connection's private record. It holds no credential, so that readiness can read it offline."""

from contextlib import AbstractContextManager
from typing import Literal

from msgspec import Struct

from segue.context.store import PATIENCE, shelf
from segue.core.errors import SegueError
from segue.core.vault import Vault

Problem = Literal["unauthorized", "unavailable"]
RECORD = "connection"


class Login(Struct, frozen=True):
    """Whom the user meant to log in as. The last three are what the service last signed."""

    url: str
    account: str
    workspace: str
    key_in_file: bool
    issuer: str = ""
    subject: str = ""
    expires_at: float = 0


class Connection(Struct, frozen=True):
    """`id` is new at each connect, so that one alias connected twice is two connections.

    `allowed` has the products that may receive its packets. `problem` is how the last call to its service failed.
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
        if product not in self.allowed:
            hint = "Use a participant that is, or connect again with another --allow."
            raise SegueError("recipient_refused", f"{product} is not allowed to receive this context.", hint)


def folder_of(alias: str) -> Vault:
    return shelf("connections").inner(alias)


def locked(alias: str) -> AbstractContextManager[int]:
    """Over the record, the tokens and the packets. It lies beside the folder, which a disconnect removes."""
    return shelf("connections").locked(alias, PATIENCE)


def load(alias: str) -> Connection | None:
    return folder_of(alias).read(RECORD, Connection)


def save(connection: Connection) -> None:
    folder_of(connection.alias).write(RECORD, connection)


def aliases() -> list[str]:
    return sorted(path.parent.name for path in shelf("connections").folder.glob(f"*/{RECORD}.json"))


def enabled(alias: str) -> Connection:
    if (connection := load(alias)) and connection.is_enabled:
        return connection
    raise SegueError("not_connected", "The context connection is not set up here.", "Run segue context connect.")


def still(connection: Connection) -> Connection:
    """Its record as it is now, unless it was disconnected in the meantime."""
    if (now := load(connection.alias)) and now.is_enabled and now.id == connection.id:
        return now
    raise changed()


def changed() -> SegueError:
    message = "The repository or the context connection has changed since the work item was selected."
    return SegueError("context_changed", message, "Start a new session: segue session start --work-item KEY")
