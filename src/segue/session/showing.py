"""Read a brief. Strictly read-only: no lock is taken and no folder made."""

import json
import os
from pathlib import Path

from segue.core.errors import SegueError
from segue.core.workcopy import WorkCopy, state_file
from segue.session.brief_format import Brief
from segue.session.lease import Folder, Lease, lease_show, live_lease

VERSION = 1
MAX_SIZE = 1 << 20


def session_show(file: str | os.PathLike[str] | None = None, *, cwd: Folder = None) -> Brief:
    """Return the brief in `file`, or else the current session's. Its `active` says whether it holds the lease now."""
    workcopy = WorkCopy.at(cwd)
    if file is None:
        lease, brief = current_brief(workcopy)
        brief["active"] = True
        brief["expires_at"] = lease.expires_at
        return brief

    path = Path(cwd or ".", file)
    brief = _load(path if os.path.lexists(path) else workcopy.root / file)
    state = lease_show(cwd=cwd)
    brief["active"] = state.state == "active" and state.session_id == brief["session_id"]
    brief["expires_at"] = state.expires_at if brief["active"] else None
    return brief


def current_brief(workcopy: WorkCopy) -> tuple[Lease, Brief]:
    """Return the live lease and its brief. The errors hold no id and no path, so they can be shown anywhere."""
    lease = live_lease(workcopy)
    hint = "If that session is over: segue session lease release --force"
    try:
        brief = _load(brief_file(workcopy, lease.session_id))
    except SegueError as error:
        holder = f"{lease.orchestrator} holds the lease"
        if error.code == "not_found":
            raise SegueError("brief_missing", f"{holder}, but its brief is missing.", hint) from None
        raise SegueError("brief_invalid", f"{holder}, but its brief is damaged, or is a link.", hint) from None
    if any(brief.get(name) != getattr(lease, name) for name in ("session_id", "orchestrator", "repo")):
        raise SegueError("brief_mismatch", "The brief is not that of the lease's session.", hint)

    # No lock is held, so the lease is read again. A renewal is the only change that is harmless.
    lease_now = live_lease(workcopy)
    if lease_now._replace(renewed_at=lease.renewed_at, expires_at=lease.expires_at) != lease:
        raise SegueError("lease_changed", "The lease changed while its brief was being read.", "Run this again.")
    return lease_now, brief


def brief_file(workcopy: WorkCopy, session_id: str, create: bool = False) -> Path:
    """Return the path of a session's brief. With `create`, make its folder."""
    return state_file(workcopy.root, f"sessions/{session_id}.json", create)


def _load(path: Path) -> Brief:
    if not os.path.lexists(path):
        raise SegueError("not_found", "There is no such brief.", "Briefs are in .segue/sessions; or give --current.")
    try:
        if path.is_file() and not path.is_symlink() and path.stat().st_size <= MAX_SIZE:
            brief: Brief = json.loads(path.read_bytes())
            if brief["version"] == VERSION and isinstance(brief["text"], str) and isinstance(brief["session_id"], str):
                return brief
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        pass
    message = "That is not a brief of this version of Segue, or is a link."
    raise SegueError("brief_invalid", message, "Start a new session.")
