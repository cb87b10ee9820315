"""Say whether a connection can be used, in fixed words that are safe to share."""

import os
import time
from typing import Literal, NamedTuple

from segue.context import connections, providers
from segue.context.connections import Connection
from segue.context.policy import alias_of, policy_of
from segue.core.errors import SegueError
from segue.core.workcopy import WorkCopy

State = Literal[
    "not_configured", "unchecked", "identity_unverified", "unauthorized", "unavailable", "stale", "incomplete", "ready"
]
Work = Literal["usable", "paused"]
NEXT_ACTIONS: dict[State, str] = {
    "not_configured": "Continue without context. To use it: segue init --context-connection ALIAS --apply",
    "unchecked": "Verify the connection: segue context doctor --online",
    "identity_unverified": "Connect on this machine: segue context connect PROVIDER --allow A,B",
    "unauthorized": "Check the account's access. Then run segue context disconnect, and connect again.",
    "unavailable": "Check the network, the keyring and Segue's data folder. Then: segue context doctor --online",
    "stale": "Renew the authorization: segue context doctor --online",
    "incomplete": "Nothing was searched yet. In a session with a work item, run: segue context prepare",
    "ready": "Nothing to fix.",
}
NEEDS_OWNER = ("identity_unverified", "unauthorized", "unavailable")


class Readiness(NamedTuple):
    """Whether a connection can be used, and what to do next.

    `configured` says that the repository has a policy. `owner_action` says that a person must take the next step.
    """

    configured: bool
    required: bool
    readiness: State
    dependent_work: Work
    owner_action: bool
    next_action: str


def context_doctor(
    connection: str | None = None, *, online: bool = False, cwd: str | os.PathLike[str] | None = None
) -> Readiness:
    """Check whether the repository's connection, or the connection named, can be used.

    Only with `online` is a credential read and the service asked. It never searches.
    """
    workcopy = WorkCopy.at(cwd)
    alias = None if connection is None else alias_of(connection)
    return readiness(workcopy, online, alias)


def readiness(workcopy: WorkCopy, online: bool = False, alias: str | None = None) -> Readiness:
    """Return the readiness of the connection `alias`, by default the repository's."""
    policy = policy_of(workcopy)
    if policy and not alias:
        alias = policy.connection
    required = policy is not None and policy.required and policy.connection == alias
    state: State = _state(alias, online) if alias else "not_configured"
    is_paused = required and state != "ready"
    return Readiness(
        configured=policy is not None,
        required=required,
        readiness=state,
        dependent_work="paused" if is_paused else "usable",
        owner_action=state in NEEDS_OWNER,
        next_action=NEXT_ACTIONS[state],
    )


def _state(alias: str, online: bool) -> State:
    """Return a connection's state. An error becomes a state too, because its text could be private."""
    try:
        connection = connections.load(alias)
        if not connection:
            return "identity_unverified"
        if not connection.is_enabled:
            return "unauthorized"
        if online and connection.login:
            verified = providers.reauthorize(connection)
            return "ready" if verified.has_searched else "incomplete"
        return _last_known(connection)
    except SegueError as error:
        return providers.PROBLEMS.get(error.code, "unavailable")
    except OSError:
        return "unavailable"


def _last_known(connection: Connection) -> State:
    """Return the state that the saved record shows.

    A connection with a login is never `ready` here, because its grant can be revoked at any time.
    """
    if not connection.login:
        return "ready"
    if connection.problem:
        return connection.problem
    if connection.login.expires_at <= time.time():
        return "stale"
    return "unchecked"
