"""Segue's own small databases. SQLite makes each change atomic, under a lock that dies with its process."""

import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path

from segue.core.errors import SegueError
from segue.core.files import private_file
from segue.core.workcopy import WorkCopy, state_file

BUSY_SECONDS = 10
SANDBOX_HINT = "In an agent's sandbox, use Segue's MCP tool of the same name."


@contextmanager
def opened(path: Path, schema: str, version: int, write: bool = False) -> Iterator[sqlite3.Connection]:
    """Open a database for one transaction, creating its tables from `schema` if it is new.

    To a reader, a missing file is an empty database, and no file is created.
    """
    try:
        connection = sqlite3.connect(_location(path, write), timeout=BUSY_SECONDS)
        with closing(connection) as database, database:
            database.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            (stored_version,) = database.execute("PRAGMA user_version").fetchone()
            if stored_version > version:
                raise SegueError("unreadable", f"{path} was written by a newer Segue.", "Upgrade Segue.")
            if not stored_version:
                _create_tables(database, schema, version)
            yield database
    except (OSError, sqlite3.OperationalError) as error:
        reason = getattr(error, "strerror", None) or error
        hint = f"Check the disk and permissions. {SANDBOX_HINT}"
        if write:
            raise SegueError("write_failed", f"Cannot write {path}: {reason}.", hint) from None
        raise SegueError("unreadable", f"Cannot read {path}: {reason}.", hint) from None
    except sqlite3.DatabaseError as error:
        hint = "Move that file away, and Segue starts a new one."
        raise SegueError("unreadable", f"{path} is damaged: {error}.", hint) from None


def shared(
    workcopy: WorkCopy, name: str, schema: str, version: int, write: bool = False
) -> AbstractContextManager[sqlite3.Connection]:
    """Open a database in the main worktree's `.segue/`, which all worktrees share, for one transaction."""
    try:
        path = state_file(workcopy.main, name, create=write)
    except OSError as error:
        raise SegueError("write_failed", f"Cannot write in {workcopy.main}: {error.strerror}.", SANDBOX_HINT) from None
    return opened(path, schema, version, write)


def _location(path: Path, write: bool) -> Path | str:
    if write:
        return private_file(path)
    has_content = path.exists() and path.stat().st_size > 0
    return path if has_content else ":memory:"


def _create_tables(database: sqlite3.Connection, schema: str, version: int) -> None:
    # One statement at a time, since `executescript` would end the transaction.
    for statement in schema.split(";"):
        database.execute(statement)
    database.execute(f"PRAGMA user_version = {version}")
