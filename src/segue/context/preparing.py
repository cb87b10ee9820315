"""Fetch a session's packet, and write its work order. A search is sent once, unless the user asks for another."""

import hashlib
import os
from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import replace

from segue.context import binding as bindings
from segue.context import packets, providers, publications, work_orders
from segue.context.binding import Binding, Order, Search
from segue.context.connections import Connection
from segue.context.current import Session, approved, current_session
from segue.context.evidence import session_evidence
from segue.context.policy import ContextPolicy, policy_of
from segue.context.readiness import State, Work
from segue.context.sessions import Stage, Status, context_status
from segue.context.store import hiding_paths
from segue.core.errors import SegueError
from segue.core.terminal import one_line
from segue.session.lease import Folder, sole_conversation
from segue.session.participants import participant_named

MAX_QUERY = 2000


class Prepared(NamedTuple):
    """The session's status, followed by what the command did.

    `problem` is the error code of an outage that left the session without a packet.
    """

    selected: bool
    configured: bool
    required: bool
    readiness: State
    stage: Stage
    dependent_work: Work
    owner_action: bool
    next_action: str
    searched: bool = False
    work_order: str | None = None
    problem: str | None = None


def context_fetch(
    session_id: str | None = None, *, query: str | None = None, refresh: bool = False, cwd: Folder = None
) -> Prepared:
    """Fetch the session's packet without writing a work order. This is for scripts, so every failure raises."""
    session = current_session(session_id, cwd)
    query = _query_of(query)
    with hiding_paths():
        bindings.required(session.lease.session_id)  # before locking, which would leave a file
        with bindings.locked(session.lease.session_id):
            has_searched = _fetch(session, policy_of(session.workcopy), query, refresh)
    return Prepared(*_status(session), searched=has_searched)


def context_prepare(
    session_id: str | None = None,
    *,
    query: str | None = None,
    builder: str | None = None,
    body: str | None = None,
    output: str | None = None,
    refresh: bool = False,
    cwd: Folder = None,
) -> Prepared:
    """Fetch the session's packet, and write a work order for its builder.

    The query is the work item's key by default. A repeat reuses the packet, and keeps the values that it omits.
    An outage does not raise: `dependent_work` in the result says whether work may continue.
    """
    session = current_session(session_id, cwd)
    workcopy = session.workcopy
    query = _query_of(query)
    if body is not None:
        body = work_orders.body_of(body)
    with hiding_paths():
        if output is not None:
            output = work_orders.checked_name(workcopy, output)
        policy = policy_of(workcopy)
        if not policy or not bindings.load(session.lease.session_id):
            return Prepared(*_status(session))

        with bindings.locked(session.lease.session_id):
            binding = bindings.required(session.lease.session_id)
            builder = _approved_builder(session, binding, builder)
            # A new packet needs a new file. Refuse now, before a search is spent on it.
            will_search = refresh or not binding.search
            if output and work_orders.exists(workcopy, output) and will_search:
                raise work_orders.path_taken_error()
            try:
                bindings.connection_of(workcopy, binding, policy).admit(builder)
                has_searched = _fetch(session, policy, query, refresh)
            except SegueError as error:
                if error.code not in providers.OUTAGES:
                    raise
                return Prepared(*_status(session), problem=error.code)
            path = _write_order(session, policy, builder, body, output)
    return Prepared(*_status(session), searched=has_searched, work_order=path)


def _approved_builder(session: Session, binding: Binding, named: str | None) -> str:
    """Return the builder's product: the builder named, else the last work order's, else the session's host."""
    if not named:
        named = binding.order.builder if binding.order else session.lease.orchestrator
    product = participant_named(named).product
    return approved(session.workcopy, session.participants, product, roles=("builder",)).product


def _fetch(session: Session, policy: ContextPolicy | None, query: str | None, refresh: bool) -> bool:
    """Make sure that the session has an authorized packet, and say whether that took a search."""
    binding = bindings.required(session.lease.session_id)
    connection = bindings.connection_of(session.workcopy, binding, policy)
    # The pull request may already stand for the current packet, so that packet must not be replaced yet.
    publication = publications.load(binding.pull) if binding.pull else None
    if publication and publication.is_uncertain:
        hint = "Resolve that first: segue context attach --pr N --apply"
        raise SegueError("publication_uncertain", "An input may or may not have been posted.", hint)

    if binding.search and not refresh:
        if query is not None and _hash(binding.search.salt, query) != binding.search.query_hash:
            raise SegueError("refresh_required", "The query differs from the last search's.", packets.REFRESH)
        session_evidence(session.workcopy, binding, policy).authorized()
        _mark_finished(binding, binding.search)
        return False

    _search(session, binding, connection, query or binding.work_item)
    return True


def _search(session: Session, binding: Binding, connection: Connection, query: str) -> None:
    """Search the provider, and replace the session's packet with the result."""
    connection = providers.reauthorize(connection)  # first, so that an outage does not cost the old packet
    _discard_packet(binding, connection)

    # Saved before it is sent, so that an interrupted search is repeated only if the user asks.
    salt = os.urandom(16).hex()
    search = Search(packet=os.urandom(16).hex(), salt=salt, query_hash=_hash(salt, query))
    binding = replace(binding, alias=connection.alias, connection_id=connection.id, search=search, pull=None)
    bindings.save(binding)

    askers = frozenset(filter(None, (session.lease.conversation, sole_conversation())))
    request = providers.Request(query=query, workcopy=session.workcopy, askers=askers)
    retrieved = providers.search(connection, request)
    packets.add(connection, search.packet, binding.repository, binding.work_item, retrieved)
    _mark_finished(binding, search)


def _discard_packet(binding: Binding, connection: Connection) -> None:
    """Delete the session's packet. Its publication is marked first, so that reviews of the old packet stop counting."""
    if binding.pull:
        publication = publications.load(binding.pull)
        if publication and publication.packet:
            publications.save(binding.pull, replace(publication, is_replaced=True))
    if binding.search:
        packets.remove(connection, binding.search.packet)


def _mark_finished(binding: Binding, search: Search) -> None:
    if not search.is_finished:
        finished = replace(search, is_finished=True)
        bindings.save(replace(binding, search=finished))


def _write_order(session: Session, policy: ContextPolicy, builder: str, body: str | None, output: str | None) -> str:
    """Write the work order unless it is already there, and return its path."""
    binding = bindings.required(session.lease.session_id)
    evidence = session_evidence(session.workcopy, binding, policy)
    previous = binding.order
    if previous and not body:
        body = previous.body
    default_path = work_orders.default_name(evidence.handle, builder, body)
    order = Order(path=output or default_path, packet=evidence.handle, builder=builder, body=body)
    if previous and not output and replace(previous, path=default_path) == order:
        order = previous  # nothing has changed, so keep the path that an earlier --output chose

    reviewers = _reviewers(session, evidence.allowed - {builder})
    is_ours = order == previous or order.path == default_path
    work_orders.write(session.workcopy, order, reviewers, is_ours=is_ours)
    bindings.save(replace(binding, order=order))
    return order.path


def _reviewers(session: Session, candidates: frozenset[str]) -> list[str]:
    """Return those of the candidate products that take part in the session and may review with context."""
    reviewers = []
    for participant in session.participants:
        if participant.product in candidates:
            with suppress(SegueError):
                reviewer = approved(session.workcopy, session.participants, participant.product, roles=("reviewer",))
                reviewers.append(reviewer.product)
    return reviewers


def _status(session: Session) -> Status:
    """Return the session's status. This checks the lease again, because a search takes time."""
    return context_status(session.lease.session_id, cwd=session.workcopy.root)


def _query_of(typed: str | None) -> str | None:
    if typed is None:
        return None
    query = one_line(typed)
    if not 0 < len(query) <= MAX_QUERY:
        raise SegueError("usage", f"A query must have 1 to {MAX_QUERY:,} characters.", "Give a few words.")
    return query


def _hash(salt: str, query: str) -> str:
    return hashlib.sha256(f"{salt}{query}".encode(errors="replace")).hexdigest()
