"""A session's binding: the private record of its work item, and of how far its context has come."""

import re
from contextlib import AbstractContextManager, suppress

from msgspec import Struct

from segue.context import connections
from segue.context.connections import Connection
from segue.context.policy import ContextPolicy, policy_of
from segue.context.store import LOCK_SECONDS, context_vault, hiding_paths, repository_key
from segue.core.errors import SegueError
from segue.core.workcopy import WorkCopy

MAX_KEY = 200


class Search(Struct, frozen=True):
    """A session's search. It is saved before it is sent, so that an interrupted search is not silently repeated.

    `packet` is the handle that the result will have. The query is kept only as a salted hash.
    """

    packet: str
    salt: str
    query_hash: str
    is_finished: bool = False


class Order(Struct, frozen=True):
    """A work order that was written. `path` is relative to the repository."""

    path: str
    packet: str
    builder: str
    body: str | None


class Binding(Struct, frozen=True):
    """Ties a session to a work item.

    The alias and the connection's id are pinned as soon as they are known.
    `pull` is the name of the session's last publication.
    """

    session_id: str
    repository: str
    work_item: str
    alias: str | None
    connection_id: str | None
    search: Search | None = None
    order: Order | None = None
    pull: str | None = None


def work_item_of(typed: str) -> str:
    """Check a work item's key, and return it trimmed. The error does not repeat the key, which is private."""
    key = typed.strip()
    has_letter_or_digit = any(character.isalnum() for character in key)
    if len(key) > MAX_KEY or not key.isprintable() or not has_letter_or_digit:
        hint = f"Give a ticket's key or address, such as ABC-123, on one line of up to {MAX_KEY} characters."
        raise SegueError("usage", "That is not a work item's key.", hint)
    return key


@hiding_paths()
def bind(workcopy: WorkCopy, session_id: str, work_item: str) -> None:
    """Record the session's work item, with the repository and the connection that it starts with."""
    key = work_item_of(work_item)
    policy = policy_of(workcopy)
    connection_id = None
    if policy:
        with suppress(SegueError):  # the user may connect later
            connection_id = connections.enabled(policy.connection).id
    with locked(session_id):
        binding = Binding(
            session_id=session_id,
            repository=repository_key(workcopy),
            work_item=key,
            alias=policy.connection if policy else None,
            connection_id=connection_id,
        )
        save(binding)


@hiding_paths()
def unbind(workcopy: WorkCopy, session_id: str) -> None:
    """Delete the session's binding.

    Its packet stays until it is evicted, because the review of a pull request may still need the packet.
    """
    if not load(session_id):
        return
    with locked(session_id):
        sessions = context_vault("sessions")
        sessions.delete(session_id)
        (sessions.folder / f"{session_id}.lock").unlink()


def load(session_id: str) -> Binding | None:
    """Return the session's binding, or None if the session has no work item."""
    return context_vault("sessions").read(_file_name(session_id), Binding)


def save(binding: Binding) -> None:
    """Write the binding. The caller holds its lock."""
    context_vault("sessions").write(binding.session_id, binding)


def locked(session_id: str) -> AbstractContextManager[int]:
    """Lock the session's binding."""
    return context_vault("sessions").locked(_file_name(session_id), LOCK_SECONDS)


def required(session_id: str) -> Binding:
    """Return the session's binding. Raises `no_work_item` if it has none."""
    binding = load(session_id)
    if not binding:
        hint = "Start a session that has one: segue session start --work-item KEY"
        raise SegueError("no_work_item", "This session has no work item.", hint)
    return binding


def recheck(workcopy: WorkCopy, binding: Binding, policy: ContextPolicy | None) -> None:
    """Raise `context_changed` if the repository, the alias or the connection is no longer what was pinned.

    Otherwise an edited origin or segue.toml could send the work item to another service, or a packet elsewhere.
    """
    if binding.repository != repository_key(workcopy):
        raise connections.changed_error()
    if not policy:
        return
    if binding.alias not in (None, policy.connection):
        raise connections.changed_error()
    if binding.connection_id:
        current = connections.load(policy.connection)
        if not current or not current.is_enabled or current.id != binding.connection_id:
            raise connections.changed_error()


def connection_of(workcopy: WorkCopy, binding: Binding, policy: ContextPolicy | None) -> Connection:
    """Return the session's connection, after checking that nothing pinned has changed."""
    recheck(workcopy, binding, policy)
    if not policy:
        hint = "Select a connection: segue init --context-connection ALIAS --apply"
        raise SegueError("context_not_configured", "This repository uses no context.", hint)
    return connections.enabled(policy.connection)


def _file_name(session_id: str) -> str:
    """Return the session's id, after checking that it is safe as a file's name."""
    if not re.fullmatch(r"[\w-]{1,64}", session_id):
        raise SegueError("usage", "That is not a session's id.", "Find it with: segue session lease show")
    return session_id
