"""Fetch a session's packet, and write its work order. A search is sent once, unless the user asks for another."""

import hashlib
import os
from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import replace

from segue.context import binding as bindings
from segue.context import packets, providers, publications, work_orders
from segue.context.binding import Binding, Order, Search
from segue.context.current import Session, approved, current_session
from segue.context.evidence import session_evidence
from segue.context.policy import ContextPolicy, policy_of
from segue.context.readiness import State, Work
from segue.context.sessions import Stage, Status, context_status
from segue.context.store import discreetly
from segue.core.errors import SegueError
from segue.core.terminal import one_line
from segue.session.lease import Folder, sole_conversation
from segue.session.participants import participant_named

MAX_QUERY = 2000


class Prepared(NamedTuple):
    """The session's status, with what was done. `problem` is the code of an outage that left it without a packet."""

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
    """The retrieval alone. It is for scripts, so every failure is an error."""
    session, query = current_session(session_id, cwd), _query_of(query)
    with discreetly():
        bindings.required(session.lease.session_id)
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
    """The query is the work item's key, unless given. A repeat keeps whatever it does not give again.

    An outage is no error here: `dependent_work` says whether work may go on.
    """
    session, query = current_session(session_id, cwd), _query_of(query)
    workcopy, body = session.workcopy, None if body is None else work_orders.body_of(body)
    with discreetly():
        output = None if output is None else work_orders.checked_name(workcopy, output)
        if not ((policy := policy_of(workcopy)) and bindings.load(session.lease.session_id)):
            return Prepared(*_status(session))
        with bindings.locked(session.lease.session_id):
            before = bindings.required(session.lease.session_id)
            named = builder or (before.order.builder if before.order else session.lease.orchestrator)
            builder = approved(workcopy, session.participants, participant_named(named).product, ("builder",)).product
            if output and work_orders.is_there(workcopy, output) and (refresh or not before.search):
                raise work_orders.in_the_way()
            try:
                bindings.connection_of(workcopy, before, policy).admit(builder)
                has_searched = _fetch(session, policy, query, refresh)
            except SegueError as error:
                if error.code not in providers.OUTAGES:
                    raise
                return Prepared(*_status(session), problem=error.code)
            path = _write_order(session, policy, builder, body, output)
    return Prepared(*_status(session), searched=has_searched, work_order=path)


def _fetch(session: Session, policy: ContextPolicy | None, query: str | None, refresh: bool) -> bool:
    """Whether it searched."""
    binding = bindings.required(session.lease.session_id)
    connection = bindings.connection_of(session.workcopy, binding, policy)
    if binding.pull and (publication := publications.load(binding.pull)) and publication.is_uncertain:
        hint = "Settle that first: segue context attach --pr N --apply"
        raise SegueError("publication_uncertain", "An input may or may not have been posted.", hint)
    if binding.search and not refresh:
        if query is not None and _hash(binding.search.salt, query) != binding.search.query_hash:
            raise SegueError("refresh_required", "The query is not the one that was searched for.", packets.REFRESH)
        session_evidence(session.workcopy, binding, policy).authorized()
        _finish(binding, binding.search)
        return False

    connection, query, salt = providers.reauthorize(connection), query or binding.work_item, os.urandom(16).hex()
    if binding.pull and (publication := publications.load(binding.pull)) and publication.packet:
        publications.save(binding.pull, replace(publication, is_replaced=True))
    if binding.search:
        packets.remove(connection, binding.search.packet)
    search = Search(os.urandom(16).hex(), salt, _hash(salt, query))
    binding = replace(binding, alias=connection.alias, connection_id=connection.id, search=search, pull=None)
    bindings.save(binding)
    own = frozenset(filter(None, (session.lease.conversation, sole_conversation())))
    retrieved = providers.search(connection, providers.Request(query, session.workcopy, own))
    packets.add(connection, search.packet, binding.repository, binding.work_item, retrieved)
    _finish(binding, search)
    return True


def _finish(binding: Binding, search: Search) -> None:
    if not search.is_finished:
        bindings.save(replace(binding, search=replace(search, is_finished=True)))


def _write_order(session: Session, policy: ContextPolicy, builder: str, body: str | None, output: str | None) -> str:
    binding = bindings.required(session.lease.session_id)
    evidence, last = session_evidence(session.workcopy, binding, policy), binding.order
    body = body or (last.body if last else None)
    default = work_orders.default_name(evidence.handle, builder, body)
    order = Order(output or default, evidence.handle, builder, body)
    if last and not output and replace(last, path=default) == order:
        order = last
    reviewers = []
    for product in (each.product for each in session.participants if each.product in evidence.allowed - {builder}):
        with suppress(SegueError):
            reviewers.append(approved(session.workcopy, session.participants, product, ("reviewer",)).product)
    work_orders.write(session.workcopy, order, reviewers, is_ours=order == last or order.path == default)
    bindings.save(replace(binding, order=order))
    return order.path


def _status(session: Session) -> Status:
    """Which checks the lease again, since a search takes time."""
    return context_status(session.lease.session_id, cwd=session.workcopy.root)


def _query_of(typed: str | None) -> str | None:
    if typed is None:
        return None
    if not 0 < len(query := one_line(typed)) <= MAX_QUERY:
        raise SegueError("usage", f"A query must have 1 to {MAX_QUERY:,} characters.", "Give a few words.")
    return query


def _hash(salt: str, query: str) -> str:
    return hashlib.sha256(f"{salt}{query}".encode(errors="replace")).hexdigest()
