"""A run's hold on the lease: the caller's own, or one taken as `segue`."""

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
from segue.session.settings import SessionSettings

ORCHESTRATOR = "segue"


@contextmanager
def leading(workcopy: WorkCopy, settings: SessionSettings, session_id: str | None) -> Iterator[Callable[[], bool]]:
    """Gives a call that says whether the lease is still held, and renews it. The caller holds the run's lock."""
    with leases.changing(workcopy):
        before = leases.read_lease(workcopy)
        lease = callers_lease(workcopy, session_id) or _take(workcopy, settings)

    def is_held() -> bool:
        with suppress(SegueError):
            now = leases.held(workcopy, lease.session_id)
            if datetime.now(UTC) - now.renewed_at > (now.expires_at - now.renewed_at) / 2:
                leases.lease_renew(lease.session_id, cwd=workcopy.root)
            return True
        return False

    try:
        yield is_held
    finally:
        if lease.orchestrator == ORCHESTRATOR:
            with suppress(SegueError):  # another has taken it
                leases.lease_release(lease.session_id, cwd=workcopy.root)
                _put_back(workcopy, before)


def callers_lease(workcopy: WorkCopy, session_id: str | None) -> leases.Lease | None:
    """None if a run may take one. With the run's lock free, a lease of Segue's own is a killed run's."""
    lease = leases.read_lease(workcopy)
    if not (lease and lease.is_live()) or lease.orchestrator == ORCHESTRATOR:
        return None
    with suppress(SegueError):
        return leases.held(workcopy, session_id)
    hint = f"If the session is yours, give its id as --session-id, or set {leases.VARIABLE}={lease.session_id}"
    raise SegueError("lease_held", f"Another session has the lease. {lease.summary()}", hint)


def _put_back(workcopy: WorkCopy, expired: leases.Lease | None) -> None:
    """So that its session can still be carried on."""
    with leases.changing(workcopy):
        if expired and expired.orchestrator != ORCHESTRATOR and not leases.read_lease(workcopy):
            leases.write_lease(workcopy, expired)


def _take(workcopy: WorkCopy, settings: SessionSettings) -> leases.Lease:
    lease = leases.new_lease(ORCHESTRATOR, None, settings.lease_hours, None, known_as(os.getpid()))
    brief = brief_of(lease, ORCHESTRATOR, settings, holds_lease=True)
    save_brief(workcopy, brief)
    leases.write_lease(workcopy, lease)
    log_event(workcopy, "session_started", ORCHESTRATOR, lease.session_id, host=ORCHESTRATOR, lease=True)
    return lease
