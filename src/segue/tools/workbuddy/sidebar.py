"""Add and remove the database rows from which WorkBuddy's sidebar lists a conversation.

A conversation needs a row in `sessions` that names the signed-in account. The table `workspaces`, which some
releases lack, lists the folders that have been opened.
"""

import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from segue.core.errors import SegueError
from segue.core.sqlite import columns, read_only, required_columns, transaction
from segue.core.times import milliseconds
from segue.core.wording import list_names
from segue.tools.workbuddy.store import DATABASE

NEEDED_COLUMNS = frozenset({"id", "cwd", "user_id", "status", "created_at", "updated_at"})
FILLED_COLUMNS = NEEDED_COLUMNS | {"title", "is_playground", "last_activity_at"}
ACCOUNT_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
FIRST_RUN_HINT = "Sign in to WorkBuddy, send one message, quit it and try again."
PRIMARY_CODE_MASK = 0xFF  # SQLite's extended error codes have the primary code in their lowest byte


class Sidebar:
    """The sidebar's tables, in an open database."""

    def __init__(self, database: sqlite3.Connection, root: Path) -> None:
        self._database = database
        self._root = root
        self._columns = set(columns(database, "sessions"))
        self._has_workspaces = {"path", "last_opened_at"} <= set(columns(database, "workspaces"))

    def check(self) -> None:
        """Raise an error if a row cannot be added.

        WorkBuddy's releases keep adding columns. A new column is a problem only if it must be given a value.
        """
        missing = NEEDED_COLUMNS - self._columns
        if missing:
            raise _unknown_schema(self._root, f"lacks {list_names(sorted(missing))}")
        unknown = required_columns(self._database, "sessions") - FILLED_COLUMNS
        if unknown:
            raise _unknown_schema(self._root, f"requires {list_names(sorted(unknown))}")
        self._find_account()

    def add(self, conversation_id: str, title: str, workspace: str) -> None:
        """List a conversation, and its workspace if that is new."""
        self.check()
        now = milliseconds(datetime.now(UTC))
        values = {
            "id": conversation_id,
            "cwd": workspace,
            "user_id": self._find_account(),
            "title": title,
            "created_at": now,
            "updated_at": now,
            "last_activity_at": now,
            "status": "completed",
            "is_playground": 0,
        }
        self.remove(conversation_id)  # a row remains if the user deleted this same copy in the sidebar

        names = sorted(FILLED_COLUMNS & self._columns)
        column_list = ", ".join(names)
        placeholders = ", ".join(f":{name}" for name in names)
        self._database.execute(f"INSERT INTO sessions ({column_list}) VALUES ({placeholders})", values)
        if self._has_workspaces:
            self._database.execute(
                "INSERT OR IGNORE INTO workspaces (path, last_opened_at) SELECT :cwd, :created_at"
                " WHERE NOT EXISTS (SELECT 1 FROM workspaces WHERE path = :cwd)",
                values,
            )

    def remove(self, conversation_id: str) -> None:
        """Unlist a conversation. Its workspace goes too, if `add` listed it and nothing has used it since."""
        if self._has_workspaces:
            self._database.execute(
                "DELETE FROM workspaces"
                " WHERE (path, last_opened_at) = (SELECT cwd, created_at FROM sessions WHERE id = :id)"
                " AND NOT EXISTS (SELECT 1 FROM sessions WHERE cwd = workspaces.path AND id != :id)",
                {"id": conversation_id},
            )
        self._database.execute("DELETE FROM sessions WHERE id = ?", (conversation_id,))

    def _find_account(self) -> str:
        """Return the id of the account that was used last. The sidebar shows only the signed-in account's rows."""
        query = "SELECT user_id FROM sessions WHERE user_id != '' ORDER BY updated_at DESC LIMIT 1"
        if row := self._database.execute(query).fetchone():
            return str(row[0])

        # `connectors` holds logins, so only the names of its folders are read.
        folders = []
        for path in self._root.glob("connectors/*"):
            if ACCOUNT_ID.fullmatch(path.name) and path.is_dir():
                folders.append(path)
        if not folders:
            message = f"WorkBuddy would not list a copy: it lists by account, and {self._root} has no account."
            raise SegueError("tool_unavailable", message, FIRST_RUN_HINT)
        newest = max(folders, key=lambda path: path.stat().st_mtime)
        return newest.name


@contextmanager
def open_sidebar(root: Path, *, write: bool = True) -> Iterator[Sidebar]:
    """Open the sidebar's database. With `write`, all changes are one transaction."""
    path = root / DATABASE
    if not path.is_file():
        raise SegueError("tool_unavailable", f"WorkBuddy would not list a copy: there is no {path}.", FIRST_RUN_HINT)
    hint = "Check that you may write to it, and that WorkBuddy starts."
    if not os.access(path, os.R_OK | os.W_OK):
        raise SegueError("tool_unavailable", f"Cannot write to WorkBuddy's database, {path}.", hint)
    try:
        connection = transaction(path, "WorkBuddy", "tool_unavailable") if write else read_only(path)
        with connection as database:
            yield Sidebar(database, root)
    except sqlite3.Error as error:
        code = getattr(error, "sqlite_errorcode", 0) & PRIMARY_CODE_MASK
        if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):  # the disk's fault, and not WorkBuddy's
            raise
        raise SegueError("tool_unavailable", f"Cannot use WorkBuddy's database, {path}: {error}.", hint) from None


def _unknown_schema(root: Path, reason: str) -> SegueError:
    message = f"Segue does not know the schema of {root / DATABASE}: its sessions table {reason}."
    return SegueError("tool_unavailable", message, "Update Segue, or copy to CodeBuddy Code instead.")
