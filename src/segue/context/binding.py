"""A session's work item, and how far its context has come. All of it is private."""

import re
from contextlib import AbstractContextManager, suppress

from msgspec import Struct

from segue.context import connections
from segue.context.connections import Connection
from segue.context.policy import ContextPolicy, policy_of
from segue.context.store import PATIENCE, discreetly, repository_key, shelf
from segue.core.errors import SegueError
from segue.core.workcopy import WorkCopy

MAX_KEY = 200


class Search(Struct, frozen=True):
    """Saved before the search is sent. `packet` is the handle that its result is to have."""

    packet: str
    salt: str
    query_hash: str
    is_finished: bool = False


class Order(Struct, frozen=True):
    """A work order that was written, at a path relative to the repository."""

    path: str
    packet: str
    builder: str
    body: str | None


class Binding(Struct, frozen=True):
    """The alias and the connection are pinned as soon as there is one. `pull` names the last publication."""

    session_id: str
    repository: str
    work_item: str
    alias: str | None
    connection_id: str | None
    search: Search | None = None
    order: Order | None = None
    pull: str | None = None


def work_item_of(typed: str) -> str:
    """Its error does not repeat what was typed."""
    key = typed.strip()
    if not (len(key) <= MAX_KEY and key.isprintable() and any(map(str.isalnum, key))):
        hint = f"Give a ticket's key or address, such as ABC-123, on one line of up to {MAX_KEY} characters."
        raise SegueError("usage", "That is not a work item's key.", hint)
    return key


@discreetly()
def bind(workcopy: WorkCopy, session_id: str, work_item: str) -> None:
    key, policy, connection_id = work_item_of(work_item), policy_of(workcopy), None
    with suppress(SegueError):  # it may be connected later
        connection_id = connections.enabled(policy.connection).id if policy else None
    with locked(session_id):
        save(Binding(session_id, repository_key(workcopy), key, policy.connection if policy else None, connection_id))


@discreetly()
def unbind(workcopy: WorkCopy, session_id: str) -> None:
    """Its packet stays until it is evicted, for the review of a pull request that it is attached to."""
    if load(session_id):
        with locked(session_id):
            (sessions := shelf("sessions")).delete(session_id)
            (sessions.folder / f"{session_id}.lock").unlink()


def load(session_id: str) -> Binding | None:
    return shelf("sessions").read(_name(session_id), Binding)


def save(binding: Binding) -> None:
    shelf("sessions").write(binding.session_id, binding)


def locked(session_id: str) -> AbstractContextManager[int]:
    return shelf("sessions").locked(_name(session_id), PATIENCE)


def required(session_id: str) -> Binding:
    if binding := load(session_id):
        return binding
    raise SegueError("no_work_item", "This session has no work item.", "Start one: segue session start --work-item KEY")


def recheck(workcopy: WorkCopy, binding: Binding, policy: ContextPolicy | None) -> None:
    """Fail if the repository, the alias or the connection behind it is no longer what was pinned."""
    if binding.repository != repository_key(workcopy) or (policy and binding.alias not in (None, policy.connection)):
        raise connections.changed()
    if policy and binding.connection_id:
        now = connections.load(policy.connection)
        if not (now and now.is_enabled and now.id == binding.connection_id):
            raise connections.changed()


def connection_of(workcopy: WorkCopy, binding: Binding, policy: ContextPolicy | None) -> Connection:
    recheck(workcopy, binding, policy)
    if not policy:
        hint = "Select a connection: segue init --context-connection ALIAS --apply"
        raise SegueError("context_not_configured", "This repository uses no context.", hint)
    return connections.enabled(policy.connection)


def _name(session_id: str) -> str:
    if not re.fullmatch(r"[\w-]{1,64}", session_id):
        raise SegueError("usage", "That is not a session's id.", "Find it with: segue session lease show")
    return session_id
