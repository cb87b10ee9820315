"""Whether a connection can be used, in fixed words that are safe to share."""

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
    "not_configured": "Go on without context. To use it: segue init --context-connection ALIAS --apply",
    "unchecked": "Verify the connection: segue context doctor --online",
    "identity_unverified": "Connect on this machine: segue context connect PROVIDER --allow A,B",
    "unauthorized": "Check the account's access. Then run segue context disconnect, and connect again.",
    "unavailable": "Check the network, the keyring and Segue's data folder. Then: segue context doctor --online",
    "stale": "Renew the authorization: segue context doctor --online",
    "incomplete": "Nothing was searched yet. In a session with a work item, run: segue context prepare",
    "ready": "Nothing to mend.",
}
NEEDS_OWNER = ("identity_unverified", "unauthorized", "unavailable")


class Readiness(NamedTuple):
    """`configured` says that the repository has a policy, and `owner_action` that the next step is a person's."""

    configured: bool
    required: bool
    readiness: State
    dependent_work: Work
    owner_action: bool
    next_action: str


def context_doctor(
    connection: str | None = None, *, online: bool = False, cwd: str | os.PathLike[str] | None = None
) -> Readiness:
    """Of the repository's connection, or the one named. Only `online` reads a credential, and it never searches."""
    return readiness(WorkCopy.at(cwd), online, None if connection is None else alias_of(connection))


def readiness(workcopy: WorkCopy, online: bool = False, alias: str | None = None) -> Readiness:
    policy = policy_of(workcopy)
    alias = alias or (policy and policy.connection)
    required = bool(policy and policy.required and policy.connection == alias)
    state: State = _state(alias, online) if alias else "not_configured"
    work: Work = "paused" if required and state != "ready" else "usable"
    return Readiness(bool(policy), required, state, work, state in NEEDS_OWNER, NEXT_ACTIONS[state])


def _state(alias: str, online: bool) -> State:
    try:
        if not (connection := connections.load(alias)):
            return "identity_unverified"
        if not connection.is_enabled:
            return "unauthorized"
        if online and connection.login:
            return "ready" if providers.reauthorize(connection).has_searched else "incomplete"
        return _last_known(connection)
    except SegueError as error:
        return providers.PROBLEMS.get(error.code, "unavailable")
    except OSError:
        return "unavailable"


def _last_known(connection: Connection) -> State:
    """A grant can be revoked at any time, so only the service can say that one is ready."""
    if not connection.login:
        return "ready"
    return connection.problem or ("stale" if connection.login.expires_at <= time.time() else "unchecked")
