"""Add a copy to Codex's picker, and remove it.

The picker lists the rows of the `threads` table in `state_<n>.sqlite`, not the files. A copy with no row can be
resumed by its id, but is not listed.
"""

import os
import sqlite3
import time
from collections.abc import Sequence
from pathlib import Path

from segue.core.errors import SegueError
from segue.core.sqlite import transaction
from segue.core.system import is_windows
from segue.tools.tool import Tool
from segue.tools.writer import Draft

KNOWN_DATABASE = "state_5.sqlite"  # the number is the schema's version


def register(tool: Tool, draft: Draft, path: Path, provider: str) -> str | None:
    """Add the copy to the picker. Returns what went wrong, or None.

    Starting Codex takes longer than the whole copy, so Codex is asked only if the row cannot be inserted directly.
    On Windows Codex is always asked, because it spells a workspace there in a way of its own.
    """
    if not is_windows() and _try_insert(tool, draft, path, provider):
        return None
    from segue.tools.codex import program

    return program.register(tool, draft.id, draft.title)


def _try_insert(tool: Tool, draft: Draft, path: Path, provider: str) -> bool:
    """Insert the copy's row, and say whether that worked."""
    now = int(time.time())
    row = {
        "id": draft.id,
        "rollout_path": str(path),
        "created_at": now,
        "updated_at": now,
        "source": "cli",
        "model_provider": provider,
        "cwd": draft.workspace,
        "history_mode": "paginated",
        # What Codex itself stores for a rollout that names no policy.
        "sandbox_policy": '{"type":"read-only"}',
        "approval_mode": "on-request",
        "title": draft.title,
        "name": draft.title,
        "preview": draft.title,
        "first_user_message": draft.title,
    }
    columns = ", ".join(row)
    placeholders = ", ".join("?" for _ in row)
    return _try_execute(tool, f"INSERT INTO threads ({columns}) VALUES ({placeholders})", list(row.values()))


def forget(tool: Tool, thread: str) -> None:
    """Remove a thread from the picker. Codex is asked first, because it also clears what it has cached."""
    from segue.tools.codex import program

    program.delete(tool, thread)
    _try_execute(tool, "DELETE FROM threads WHERE id = ?", [thread])


def _try_execute(tool: Tool, statement: str, values: Sequence[object]) -> bool:
    """Run a statement on Codex's database. Returns False if the database is missing, locked or of another schema."""
    folder = Path(os.environ.get("CODEX_SQLITE_HOME") or tool.store.root)
    if _newest_database(folder) != KNOWN_DATABASE:
        return False
    try:
        with transaction(folder / KNOWN_DATABASE, tool.label) as database:
            database.execute(statement, values)
    except (sqlite3.Error, SegueError):
        return False
    return True


def _newest_database(folder: Path) -> str | None:
    """Return the name of the database with the highest number. Length is compared first, so that 10 beats 9."""
    names = [path.name for path in folder.glob("state_*.sqlite")]
    return max(names, key=lambda name: (len(name), name), default=None)
