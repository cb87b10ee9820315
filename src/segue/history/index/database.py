"""Open the index's SQLite files, and recognise when one is damaged."""

import sqlite3
import sys
import zlib
from pathlib import Path
from typing import TYPE_CHECKING

from segue.core.errors import SegueError
from segue.core.paths import cache_dir
from segue.core.system import is_windows

if TYPE_CHECKING:  # a hook imports this module, and needs no store
    from segue.history.stores import Found

VERSION = 5
"""Raise this when the schema, the tokens or any reader's results change: every index then rebuilds itself."""

STAMP = VERSION * 1000 + sys.version_info.minor  # each Python folds letters by its own Unicode tables
BUSY_SECONDS = 120  # how long a writer, who holds the index's lock, waits for readers
BRIEF_SECONDS = 0.5  # how long to wait when there is another way to the answer
CLOSE_SECONDS = 20  # how long to wait on Windows for other commands to close a file that is to be deleted
PRIMARY_CODE_MASK = 0xFF  # SQLite's extended error codes keep the primary code in their low byte
NOT_DAMAGE = (
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_PERM,
    sqlite3.SQLITE_READONLY,
)


class Outdated(sqlite3.DatabaseError):
    """An index file was made by another version, or is inconsistent."""


def folder() -> Path:
    """Return the folder that holds the index."""
    return cache_dir() / "index"


def writer_lock() -> Path:
    """Return the path of the lock that a process holds while it writes the full-text index."""
    return folder() / "lock"


def queue_lock() -> Path:
    """Return the path of the lock that a command takes before the writer's lock. The background indexer then stops."""
    return folder() / "queue"


def key_of(found: "Found") -> bytes:
    """Return a conversation's key in the index. The key is bytes, since a path need not be valid text."""
    return f"{found.tool.name} {found.ref.id} {found.ref.path}".encode(errors="surrogateescape")


def checksum(key: bytes, stamp: str) -> int:
    """Return a number that changes when a conversation does.

    Every row stores its checksum. So one sum tells whether a whole file is up to date, and no row need be loaded.
    """
    return zlib.crc32(stamp.encode(), zlib.crc32(key))


def tool_of(key: bytes) -> str:
    """Return the name of the tool whose store has the conversation with this key."""
    tool, _, _ = key.partition(b" ")
    return tool.decode(errors="replace")


def connect(path: Path | None, schema: str, busy_seconds: float = BUSY_SECONDS) -> sqlite3.Connection:
    """Open or create an index file, or a database in memory if `path` is None. Raises `Outdated` for a bad file.

    There is no write-ahead log, so that a process that may write nothing can still read.
    """
    if path and not path.exists():
        from segue.core.files import private_file

        private_file(path)
    database = sqlite3.connect(path or ":memory:", timeout=busy_seconds, check_same_thread=False)
    try:
        database.execute("PRAGMA synchronous = OFF")
        database.execute("PRAGMA secure_delete = ON")  # overwrite deleted text, which may be a secret
        if not _stamp(database):
            _create_tables(database, schema)
        if _stamp(database) != STAMP or (path and _is_truncated(database, path)):
            raise Outdated
    except BaseException:
        database.close()
        raise
    return database


def is_damage(error: Exception) -> bool:
    """Say whether an error means a damaged file, rather than a folder that cannot be written, as in a sandbox."""
    if not isinstance(error, sqlite3.Error):
        return False
    return _primary_code(error) not in NOT_DAMAGE


def is_busy(error: Exception) -> bool:
    """Say whether an error means that another command is writing to the file."""
    return _primary_code(error) == sqlite3.SQLITE_BUSY


def discard(pattern: str) -> None:
    """Delete the index files whose names match a glob, along with their journals."""
    for path in folder().glob(f"{pattern}.db*"):
        if is_windows():
            _delete_when_closed(path)
        else:
            path.unlink(missing_ok=True)


def _delete_when_closed(path: Path) -> None:
    """Delete a file on Windows, which refuses while any process has the file open. Raises `busy` if that lasts."""
    from segue.core.locks import wait_for

    busy = SegueError("busy", "Another command has the index open.", "Close Segue's picker, and try again.")

    def try_delete() -> bool:
        try:
            path.unlink(missing_ok=True)
        except PermissionError:
            return False
        return True

    wait_for(try_delete, CLOSE_SECONDS, busy)


def _primary_code(error: Exception) -> int:
    code: int = getattr(error, "sqlite_errorcode", 0)
    return code & PRIMARY_CODE_MASK


def _create_tables(database: sqlite3.Connection, schema: str) -> None:
    database.execute("BEGIN IMMEDIATE")
    if not _stamp(database):  # another command may have created them first
        for statement in schema.split(";"):
            database.execute(statement)
        database.execute(f"PRAGMA user_version = {STAMP}")
    database.commit()


def _is_truncated(database: sqlite3.Connection, path: Path) -> bool:
    """Say whether a file is shorter than its header claims. SQLite itself reads a cut page as zeros."""
    query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
    (expected_size,) = database.execute(query).fetchone()
    return bool(path.stat().st_size < expected_size)


def _stamp(database: sqlite3.Connection) -> int:
    """Return the STAMP that a file was made with, or 0 for a new file."""
    (stamp,) = database.execute("PRAGMA user_version").fetchone()
    return int(stamp)
