"""Remember the commit that each conversation began on, which most tools do not record."""

import time

from segue.core import records
from segue.core.paths import state_dir
from segue.core.workcopy import WorkCopy

VERSION = 1
SCHEMA = "CREATE TABLE starts (tool, id, head, branch, dirty, PRIMARY KEY (tool, id))"
TIME_LIMIT_SECONDS = 2


def note_start(tool: str, conversation_id: str, workcopy: WorkCopy) -> None:
    """Record the state of git as a conversation starts. A conversation that is resumed keeps its first record.

    A hook calls this, so nothing is recorded if git takes longer than the time limit.
    """
    from segue.core.git import GitError
    from segue.core.safe_git import QuietGit

    if not workcopy.is_git or start_of(tool, conversation_id):
        return
    deadline = time.monotonic() + TIME_LIMIT_SECONDS
    git = QuietGit(workcopy.root, TIME_LIMIT_SECONDS)
    git.timeout = max(deadline - time.monotonic(), 0)  # setting up may have used some of the time
    try:
        commit, branch, changed_paths = git.status(untracked=False)
    except GitError:
        return
    if commit:
        with records.opened(state_dir() / "starts.db", SCHEMA, VERSION, write=True) as database:
            row = (tool, conversation_id, commit, branch, bool(changed_paths))
            database.execute("INSERT OR IGNORE INTO starts VALUES (?, ?, ?, ?, ?)", row)


def start_of(tool: str, conversation_id: str) -> tuple[str, str | None, bool] | None:
    """Return the commit and branch that a conversation began on, and whether tracked files had changes."""
    with records.opened(state_dir() / "starts.db", SCHEMA, VERSION) as database:
        query = "SELECT head, branch, dirty FROM starts WHERE tool = ? AND id = ?"
        row = database.execute(query, (tool, conversation_id)).fetchone()
    if not row:
        return None
    commit, branch, dirty = row
    return commit, branch, bool(dirty)
