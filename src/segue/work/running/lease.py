"""Hold the lease during a run. The run uses its caller's lease, or else takes a lease of its own as `segue`."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime

from segue.core.errors import SegueError
from segue.core.processes import known_as
from segue.core.workcopy import WorkCopy
from segue.session import lease as leases
from segue.session.brief import brief_of, save_brief
from segue.session.events import log_event
from segue.session.lease import Lease
from segue.session.settings import SessionSettings

ORCHESTRATOR = "segue"


@contextmanager
def holding_lease(
    workcopy: WorkCopy, settings: SessionSettings, session_id: str | None
) -> Iterator[Callable[[], bool]]:
    """Hold the lease, and yield a function that renews it when due and says whether it is still held.

    A lease that the run took for itself is released at the end. The caller must hold the run's lock.
    """
    with leases.changing(workcopy):
        previous = leases.read_lease(workcopy)
        lease = callers_lease(workcopy, session_id) or _take_lease(workcopy, settings)
    try:
        yield lambda: _keep_lease(workcopy, lease.session_id)
    finally:
        if lease.orchestrator == ORCHESTRATOR:
            with suppress(SegueError):  # another session has taken the lease
                leases.lease_release(lease.session_id, cwd=workcopy.root)
                _put_back(workcopy, previous)


def callers_lease(workcopy: WorkCopy, session_id: str | None) -> Lease | None:
    """Return the lease of the caller's session, or None if the lease is free. Raises `lease_held` if it is another's.

    The caller must hold the run's lock. A lease held by `segue` was then left by a killed run, and counts as free.
    """
    lease = leases.read_lease(workcopy)
    if not lease or not lease.is_live() or lease.orchestrator == ORCHESTRATOR:
        return None
    with suppress(SegueError):
        return leases.held(workcopy, session_id)
    hint = f"If the session is yours, give its id as --session-id, or set {leases.VARIABLE}={lease.session_id}"
    raise SegueError("lease_held", f"Another session has the lease. {lease.summary()}", hint)


def _take_lease(workcopy: WorkCopy, settings: SessionSettings) -> Lease:
    """Start a session that Segue itself leads."""
    lease = leases.new_lease(
        ORCHESTRATOR,
        repo=None,
        hours=settings.lease_hours,
        conversation=None,
        process=known_as(os.getpid()),
    )
    brief = brief_of(lease, ORCHESTRATOR, settings, holds_lease=True)
    save_brief(workcopy, brief)
    leases.write_lease(workcopy, lease)
    log_event(workcopy, "session_started", ORCHESTRATOR, lease.session_id, host=ORCHESTRATOR, lease=True)
    return lease


def _keep_lease(workcopy: WorkCopy, session_id: str) -> bool:
    """Renew the lease once half of its time has passed. Say whether the session still holds it."""
    try:
        lease = leases.held(workcopy, session_id)
        age = datetime.now(UTC) - lease.renewed_at
        if age > lease.duration() / 2:
            leases.lease_renew(session_id, cwd=workcopy.root)
    except SegueError:
        return False
    return True


def _put_back(workcopy: WorkCopy, expired: Lease | None) -> None:
    """Restore the expired lease that the run replaced, so that `session start --carry-on` still finds its session."""
    with leases.changing(workcopy):
        if expired and expired.orchestrator != ORCHESTRATOR and not leases.read_lease(workcopy):
            leases.write_lease(workcopy, expired)
