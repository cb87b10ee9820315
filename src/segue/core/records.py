"""Segue's own small databases. SQLite makes each change atomic, under a lock that dies with its process."""

import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path

from segue.core.errors import SegueError
from segue.core.files import private_file
from segue.core.workcopy import WorkCopy, state_file

BUSY_SECONDS = 10


@contextmanager
def opened(path: Path, schema: str, version: int, write: bool = False) -> Iterator[sqlite3.Connection]:
    """One transaction. To a reader, a file that is not there yet is an empty database, and is not made."""
    try:
        where = private_file(path) if write else path if path.exists() and path.stat().st_size else ":memory:"
        with closing(sqlite3.connect(where, timeout=BUSY_SECONDS)) as database, database:
            database.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            (found,) = database.execute("PRAGMA user_version").fetchone()
            if found > version:
                raise SegueError("unreadable", f"{path} was written by a newer Segue.", "Upgrade Segue.")
            if not found:
                for statement in [*schema.split(";"), f"PRAGMA user_version = {version}"]:
                    database.execute(statement)
            yield database
    except (OSError, sqlite3.OperationalError) as error:
        verb, code = ("write", "write_failed") if write else ("read", "unreadable")
        hint = "Check the disk and permissions. In an agent's sandbox, use Segue's MCP tool of the same name."
        raise SegueError(code, f"Cannot {verb} {path}: {getattr(error, 'strerror', None) or error}.", hint) from None
    except sqlite3.DatabaseError as error:
        hint = "Move that file away, and Segue starts a new one."
        raise SegueError("unreadable", f"{path} is damaged: {error}.", hint) from None


def shared(
    workcopy: WorkCopy, name: str, schema: str, version: int, write: bool = False
) -> AbstractContextManager[sqlite3.Connection]:
    """The same, on a file in the main worktree's `.segue/`, which all worktrees share."""
    try:
        path = state_file(workcopy.main, name, create=write)
    except OSError as error:
        hint = "In an agent's sandbox, use Segue's MCP tool of the same name."
        raise SegueError("write_failed", f"Cannot write in {workcopy.main}: {error.strerror}.", hint) from None
    return opened(path, schema, version, write)
