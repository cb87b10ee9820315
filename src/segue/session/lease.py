"""One orchestrator at a time in a working copy. It needs only `.segue/`, so it works from an agent's sandbox."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Literal, NamedTuple

from segue.core.errors import SegueError, cause
from segue.core.files import write_atomically
from segue.core.ids import matches_id
from segue.core.locks import locked
from segue.core.processes import is_gone
from segue.core.serialize import plain, to_json
from segue.core.times import parse_time
from segue.core.workcopy import WorkCopy, state_file
from segue.session.events import log_event

VERSION = 1
FILE = "lease.json"
VARIABLE = "SEGUE_SESSION"
MIN_ID_PART = 4  # the fewest characters of a session's id that prove the caller knows it
MAX_FILE_BYTES = 1 << 16
LOCK_SECONDS = 30
PLAUSIBLE_YEARS = range(2001, 3000)
WAY_OUT = "If no session is running, clear it with: segue session lease release --force"
CARRY_ON = "To keep its unclosed work, add --carry-on."

Folder = str | os.PathLike[str] | None


class Lease(NamedTuple):
    """A session's right to lead a working copy, until `expires_at`.

    `conversation` is the conversation that started the session, as `tool:id`, and `process` identifies its agent.
    """

    session_id: str
    orchestrator: str
    repo: str | None
    acquired_at: datetime
    renewed_at: datetime
    expires_at: datetime
    conversation: str | None = None
    process: str | None = None

    def is_live(self) -> bool:
        """Say whether the lease has not yet expired."""
        return self.expires_at > datetime.now(UTC)

    def duration(self) -> timedelta:
        """Return how long the lease lasts from each renewal."""
        return self.expires_at - self.renewed_at

    def state(self) -> "LeaseState":
        """Return the lease as callers see it."""
        shared = {name: value for name, value in self._asdict().items() if name in LeaseState._fields}
        if self.is_live():
            return LeaseState("active", self.summary(), **shared, holder_gone=is_gone(self.process))
        return LeaseState("expired", f"The lease is free: {self.orchestrator}'s has expired.", **shared)

    def summary(self) -> str:
        """Say in a sentence who holds the lease, and until when."""
        time_left = self.expires_at - datetime.now(UTC)
        hours, minutes = divmod(time_left // timedelta(minutes=1), 60)
        left = f"{hours}h {minutes}m left" if self.is_live() else "expired"
        gone = " Its process is gone." if self.is_live() and is_gone(self.process) else ""
        until = f"{self.expires_at.astimezone():%Y-%m-%d %H:%M %Z}"
        return f"{self.orchestrator} holds it as session {self.session_id}, until {until} ({left}).{gone}"


class LeaseState(NamedTuple):
    """Whether anyone holds the lease. `holder_gone` means that the holder's process is known to have exited."""

    state: Literal["active", "expired", "absent", "damaged"]
    summary: str
    session_id: str | None = None
    orchestrator: str | None = None
    repo: str | None = None
    acquired_at: datetime | None = None
    renewed_at: datetime | None = None
    expires_at: datetime | None = None
    holder_gone: bool = False


def lease_show(*, cwd: Folder = None) -> LeaseState:
    """Return the state of this working copy's lease. This takes no lock and writes nothing."""
    try:
        lease = read_lease(WorkCopy.at(cwd))
    except SegueError as error:
        return LeaseState("damaged", f"{error.message} {error.hint}")
    return lease.state() if lease else LeaseState("absent", "Nobody holds the lease.")


def lease_renew(session_id: str | None = None, *, cwd: Folder = None) -> LeaseState:
    """Extend the caller's lease by its original length, counted from now. An expired lease cannot be renewed."""
    workcopy = WorkCopy.at(cwd)
    with changing(workcopy):
        lease = held(workcopy, session_id)
        now = datetime.now(UTC)
        write_lease(workcopy, lease._replace(renewed_at=now, expires_at=now + lease.duration()))
        log_event(workcopy, "lease_renewed", lease.orchestrator, lease.session_id)
        return lease_show(cwd=cwd)


def lease_release(session_id: str | None = None, *, force: bool = False, cwd: Folder = None) -> LeaseState:
    """Release the caller's lease. With `force`, release anyone's, even if its file is damaged. No agent is stopped."""
    workcopy = WorkCopy.at(cwd)
    if lease_show(cwd=cwd).state != "absent":
        with changing(workcopy):
            before = lease_show(cwd=cwd)
            if not force and before.state in ("active", "damaged"):
                held(workcopy, session_id)  # raises unless the caller is the holder
            _replaceable_path(workcopy).unlink(missing_ok=True)
            log_event(workcopy, "lease_released", before.orchestrator, before.session_id, forced=force)
    return LeaseState("absent", "The lease is free.")


def held(workcopy: WorkCopy, session_id: str | None) -> Lease:
    """Return the live lease if the caller holds it, and otherwise raise an error.

    The caller is known by `session_id`, else by SEGUE_SESSION, else as the conversation that started the session.
    """
    lease = live_lease(workcopy)
    given = (session_id or os.environ.get(VARIABLE) or "").strip()
    if len(given) >= MIN_ID_PART and matches_id(given, lease.session_id):
        return lease
    if given:
        raise SegueError("not_holder", f"That session does not hold the lease. {lease.summary()}", _remedies(lease))
    if lease.conversation and lease.conversation == sole_conversation():
        return lease
    hint = f"If the session is yours, give --session-id or set {VARIABLE}."
    raise SegueError("not_holder", f"This is not the conversation that started the session. {lease.summary()}", hint)


def sole_conversation() -> str | None:
    """Return the calling conversation as `tool:id`, or None if it is unknown.

    It is unknown if several agents' variables are set, because an agent inherits those of the agent that started it.
    """
    from segue.history.caller import sole_caller

    tool = sole_caller()
    conversation_id = tool and tool.host.calling_id(os.environ)
    return f"{tool.name}:{conversation_id}" if tool and conversation_id else None


def live_lease(workcopy: WorkCopy) -> Lease:
    """Return the lease, or raise `no_lease` or `lease_expired`. The errors hold no id and no path."""
    hint = "Start a session with: segue session start"
    lease = read_lease(workcopy)
    if not lease:
        raise SegueError("no_lease", "No session holds the lease in this working copy.", hint)
    if not lease.is_live():
        raise SegueError("lease_expired", f"The lease of {lease.orchestrator} has expired.", f"{hint}\n{CARRY_ON}")
    return lease


def require_free(workcopy: WorkCopy) -> None:
    """Raise `lease_held` if a session holds a live lease."""
    lease = read_lease(workcopy)
    if lease and lease.is_live():
        if lease.conversation and lease.conversation == sole_conversation():
            hint = "Read its brief: segue session show --current\nOr end it: segue session lease release"
            raise SegueError("lease_held", f"This conversation has a session already. {lease.summary()}", hint)
        raise SegueError("lease_held", f"Another session has the lease. {lease.summary()}", _remedies(lease))


def new_lease(orchestrator: str, repo: str | None, hours: int, conversation: str | None, process: str | None) -> Lease:
    """Make a lease with a new session id. Nothing is saved."""
    now = datetime.now(UTC)
    return Lease(
        session_id=os.urandom(16).hex(),
        orchestrator=orchestrator,
        repo=repo,
        acquired_at=now,
        renewed_at=now,
        expires_at=now + timedelta(hours=hours),
        conversation=conversation,
        process=process,
    )


def read_lease(workcopy: WorkCopy) -> Lease | None:
    """Read the lease, live or expired, or return None if there is none. Raises `lease_damaged`."""
    try:
        with state_file(workcopy.root, FILE).open("rb") as file:
            stored = json.loads(file.read(MAX_FILE_BYTES))
        if stored["version"] != VERSION:
            raise SegueError("lease_damaged", "The lease was written by another version of Segue.", WAY_OUT)
        values = {
            name: parse_time(stored[name]) if name.endswith("_at") else stored.get(name) for name in Lease._fields
        }
        lease = Lease(**values)  # type: ignore[arg-type]
        if _is_valid(lease):
            return lease
    except (FileNotFoundError, NotADirectoryError):
        return None
    except SegueError as error:
        if error.code == "lease_damaged":
            raise
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        pass
    raise SegueError("lease_damaged", "The lease's file is damaged, or is a link.", WAY_OUT)


def write_lease(workcopy: WorkCopy, lease: Lease) -> None:
    """Save the lease. Call this within `changing`."""
    text = to_json({"version": VERSION, **plain(lease)}, indent=2)
    write_atomically(_replaceable_path(workcopy), [text.encode()])


@contextmanager
def changing(workcopy: WorkCopy) -> Iterator[None]:
    """Hold the lock under which the lease and the journal are changed."""
    busy = SegueError("busy", "Another command is changing the lease.", "Try again in a moment.")
    try:
        with locked(state_file(workcopy.root, "lease.lock", create=True), LOCK_SECONDS, busy):
            yield
    except OSError as error:
        hint = "The working copy must be writable. In Codex, that takes the workspace-write sandbox."
        raise SegueError("write_failed", f"Cannot change the lease: {cause(error)}", hint) from None


def _is_valid(lease: Lease) -> bool:
    """Say whether a lease that was read from disk is well formed. Its session's id becomes part of paths."""
    times = (lease.acquired_at, lease.renewed_at, lease.expires_at)
    optional_texts = (lease.repo, lease.conversation, lease.process)
    return bool(
        all(time and time.year in PLAUSIBLE_YEARS for time in times)
        and all(isinstance(text or "", str) for text in optional_texts)
        and re.fullmatch("[0-9a-f]{32}", lease.session_id)
        and re.fullmatch("[a-z-]{1,40}", lease.orchestrator)
    )


def _replaceable_path(workcopy: WorkCopy) -> Path:
    """Return the lease's path, for replacing or removing it, even if it is a link. A folder there is moved aside."""
    path = state_file(workcopy.root, "lease.lock").with_name(FILE)
    if path.is_dir() and not path.is_symlink():
        path.rename(path.with_name(f"lease.damaged-{os.urandom(4).hex()}"))
    return path


def _remedies(lease: Lease) -> str:
    return (
        "Look at it: segue session lease show\n"
        f"Its owner can release it: segue session lease release --session-id {lease.session_id}\n"
        "If the user decides that it is abandoned: segue session start --force-lease\n"
        "To read and plan without it: segue session start --no-lease"
    )
