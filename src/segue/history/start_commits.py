"""The commit that each conversation began on, which most tools do not record."""

import time

from segue.core import records
from segue.core.paths import state_dir
from segue.core.workcopy import WorkCopy

VERSION = 1
SCHEMA = "CREATE TABLE starts (tool, id, head, branch, dirty, PRIMARY KEY (tool, id))"
SECONDS = 2


def note_start(tool: str, conversation_id: str, copy: WorkCopy) -> None:
    """Within two seconds or not at all. Only the earliest start counts."""
    from segue.core.git import GitError
    from segue.core.safe_git import QuietGit

    if not copy.is_git or start_of(tool, conversation_id):
        return
    deadline = time.monotonic() + SECONDS
    git = QuietGit(copy.root, SECONDS)
    git.timeout = max(deadline - time.monotonic(), 0)
    try:
        commit, branch, paths = git.status(untracked=False)
    except GitError:
        return
    if commit:
        with records.opened(state_dir() / "starts.db", SCHEMA, VERSION, write=True) as database:
            row = (tool, conversation_id, commit, branch, bool(paths))
            database.execute("INSERT OR IGNORE INTO starts VALUES (?, ?, ?, ?, ?)", row)


def start_of(tool: str, conversation_id: str) -> tuple[str, str | None, bool] | None:
    """The commit, the branch, and whether tracked files had changes."""
    with records.opened(state_dir() / "starts.db", SCHEMA, VERSION) as database:
        query = "SELECT head, branch, dirty FROM starts WHERE tool = ? AND id = ?"
        row = database.execute(query, (tool, conversation_id)).fetchone()
    return (row[0], row[1], bool(row[2])) if row else None
