"""Tell the session's uncommitted files from the edits that the user had before it began."""

import os
from collections.abc import Sequence
from pathlib import Path

from segue.core.errors import SegueError
from segue.core.git import commit_of, entries
from segue.core.wording import list_names
from segue.guard.scope import is_in_scope
from segue.session.journal import Journal, key_of, uncommitted
from segue.work.worktree import CACHES


def own_files(root: Path, journal: Journal, include: Sequence[str]) -> tuple[list[str], list[str]]:
    """Split the uncommitted files into the session's and the others.

    A file is the session's if it has changed since the session began, or is in the scope `include`. A submodule is
    never the session's. New files in a cache such as `__pycache__` are in neither list.
    """
    statuses = uncommitted(root)
    held_back = {path for path in statuses if is_nested_repository(root, path)}
    if any(statuses[path].startswith("A") for path in held_back):
        held_back.add(".gitmodules")  # Committing this without the new submodule would add only half of it.

    session_files = []
    other_files = []
    for path, status in sorted(statuses.items()):
        is_new = status == "??" or "A" in status
        if is_new and CACHES.intersection(path.split("/")):
            continue
        is_wanted = is_in_scope(path, include) or journal.is_its_work(root, path)
        if is_wanted and path not in held_back:
            session_files.append(path)
        else:
            other_files.append(path)
    return session_files, other_files


def is_nested_repository(root: Path, path: str) -> bool:
    """Say whether `path` is a submodule or another repository.

    A commit would hold none of its edits, only a pointer that may be stale or unpushed.
    """
    folder = root / path
    return not folder.is_symlink() and os.path.lexists(folder / ".git")


def require_no_older_edits_committed(root: Path, journal: Journal, include: Sequence[str]) -> None:
    """Refuse to continue while HEAD has older edits that a git hook committed, unless the user now includes them."""
    if not journal.taken:
        return
    committed = committed_since(root, journal.start)
    taken = sorted(path for path in committed if key_of(path) in journal.taken and not is_in_scope(path, include))
    if taken:
        hint = "Remove them from that commit, or name them with --include. Then close again."
        raise SegueError("blocked", f"A hook committed your older edits too: {list_names(taken)}.", hint)


def committed_since(root: Path, start: str | None) -> set[str]:
    """Return the files in which HEAD differs from `start`. A `start` of None means before the first commit."""
    if not commit_of(root, "HEAD"):
        return set()
    if start:
        return entries(root, "diff-tree", "-r", start, "--name-only", "HEAD")
    return entries(root, "ls-tree", "-r", "--name-only", "HEAD")
