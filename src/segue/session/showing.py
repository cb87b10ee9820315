"""Read a brief. Strictly read-only: no lock is taken and no folder made."""

import json
import os
from pathlib import Path
from typing import Any

from segue.core.errors import SegueError
from segue.core.workcopy import WorkCopy, state_file
from segue.session.lease import Folder, Lease, lease_show, live_lease

VERSION = 1
MAX_SIZE = 1 << 20


def session_show(file: str | os.PathLike[str] | None = None, *, cwd: Folder = None) -> dict[str, Any]:
    """The brief in `file`, or else the one that the live lease names. `active` says whether it holds the lease now."""
    workcopy = WorkCopy.at(cwd)
    if file is None:
        lease, brief = current_brief(workcopy)
        return brief | {"active": True, "expires_at": lease.expires_at}
    places = (Path(cwd or ".", file), workcopy.root / file)
    brief, state = _load(next(filter(os.path.lexists, places), places[0])), lease_show(cwd=cwd)
    is_active = state.state == "active" and state.session_id == brief["session_id"]
    return brief | {"active": is_active, "expires_at": state.expires_at if is_active else None}


def current_brief(workcopy: WorkCopy) -> tuple[Lease, dict[str, Any]]:
    """Its errors hold no id and no path, so that they can be shown anywhere."""
    lease = live_lease(workcopy)
    hint = "If that session is over: segue session lease release --force"
    try:
        brief = _load(brief_file(workcopy, lease.session_id))
    except SegueError as error:
        code, problem = (
            ("brief_missing", "is missing")
            if error.code == "not_found"
            else ("brief_invalid", "is damaged, or is a link")
        )
        raise SegueError(code, f"{lease.orchestrator} holds the lease, but its brief {problem}.", hint) from None
    if any(brief.get(name) != getattr(lease, name) for name in ("session_id", "orchestrator", "repo")):
        raise SegueError("brief_mismatch", "The brief is not that of the lease's session.", hint)
    if (again := live_lease(workcopy))._replace(renewed_at=lease.renewed_at, expires_at=lease.expires_at) != lease:
        raise SegueError("lease_changed", "The lease changed while its brief was being read.", "Run this again.")
    return again, brief


def brief_file(workcopy: WorkCopy, session_id: str, create: bool = False) -> Path:
    return state_file(workcopy.root, f"sessions/{session_id}.json", create)


def _load(path: Path) -> dict[str, Any]:
    if not os.path.lexists(path):
        raise SegueError("not_found", "There is no such brief.", "Briefs are in .segue/sessions; or give --current.")
    try:
        is_plain = path.is_file() and not path.is_symlink() and path.stat().st_size <= MAX_SIZE
        brief = json.loads(path.read_bytes()) if is_plain else {}
        if brief["version"] == VERSION and isinstance(brief["text"], str) and isinstance(brief["session_id"], str):
            return dict(brief)
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        pass
    raise SegueError(
        "brief_invalid", "That is not a brief of this version of Segue, or is a link.", "Start a new session."
    )
