"""Open another application's SQLite database."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from segue.core.errors import ErrorCode, SegueError

BUSY_SECONDS = 5
WRITE_VERSION_OFFSET = 18


@contextmanager
def read_only(path: str | Path) -> Iterator[sqlite3.Connection]:
    """Open a database for reading, without changing any of its files. Bad UTF-8 reads with U+FFFD.

    The only file that may be created is the `-shm` of a write-ahead log that has lost it.
    """
    path = os.path.realpath(path)  # the side files lie beside a link's target

    # SQLite would create the log's side files. Without them nobody has the database open, and the file is all of it.
    mode = "immutable=1" if _uses_log(path) and not os.path.exists(f"{path}-wal") else "mode=ro"
    if os.path.exists(f"{path}-shm"):  # even a reader would write to it
        mode += "&readonly_shm=1"
    with closing(_connect(path, mode)) as database:
        yield database


@contextmanager
def transaction(
    path: str | Path, application: str, if_locked: ErrorCode = "write_failed"
) -> Iterator[sqlite3.Connection]:
    """Open an existing database for one write transaction. If the application has locked it, raises `if_locked`."""
    try:
        with closing(_connect(path, "mode=rw")) as database, database:
            database.execute("BEGIN IMMEDIATE")
            yield database
    except sqlite3.OperationalError as error:
        primary_code = error.sqlite_errorcode & 0xFF
        if primary_code != sqlite3.SQLITE_BUSY:
            raise
        hint = f"Quit {application} and try again."
        raise SegueError(if_locked, f"{application} has locked its database, {path}.", hint) from None


def columns(database: sqlite3.Connection, table: str) -> list[str]:
    """Return the names of a table's columns, or none if there is no such table."""
    return [name for (name,) in database.execute("SELECT name FROM pragma_table_info(?)", (table,))]


def required_columns(database: sqlite3.Connection, table: str) -> set[str]:
    """Return the columns to which a new row must give a value."""
    query = 'SELECT name FROM pragma_table_info(?) WHERE "notnull" AND dflt_value IS NULL'
    return {name for (name,) in database.execute(query, (table,))}


def _uses_log(path: str) -> bool:
    """Say whether the database's header marks it as using a write-ahead log."""
    with open(path, "rb") as file:
        file.seek(WRITE_VERSION_OFFSET)
        return file.read(1) == b"\2"


def _connect(path: str | Path, mode: str) -> sqlite3.Connection:
    address = Path(path).absolute().as_uri()
    database = sqlite3.connect(f"{address}?{mode}", uri=True, timeout=BUSY_SECONDS)
    database.text_factory = lambda data: data.decode(errors="replace")
    return database
