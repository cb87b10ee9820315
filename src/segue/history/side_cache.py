"""Open a cache that lies beside the search index, such as usage's or blame's, however damaged or read-only it is."""

import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from typing import TypeVar

from segue.history.index import database

Answer = TypeVar("Answer")


def ask(name: str, schema: str, edition: str, answer: Callable[[sqlite3.Connection], Answer]) -> Answer:
    """Call `answer` with the cache `name`, which `answer` brings up to date and closes.

    A cache that is damaged, or is of another `edition`, starts again empty. A cache that cannot be written is copied
    to memory. So `answer` may be called more than once. The schema must have the table `edition (edition)`.
    """
    try:
        return answer(_open_on_disk(name, schema, edition))
    except (OSError, sqlite3.Error) as error:
        if not database.is_damage(error):
            return answer(_copy_to_memory(name, schema, edition))
    try:
        database.discard(name)
        return answer(_open_on_disk(name, schema, edition))
    except (OSError, sqlite3.Error):
        return answer(database.connect(None, schema))


def _open_on_disk(name: str, schema: str, edition: str) -> sqlite3.Connection:
    """Open the cache. Raises `Outdated` if it is of another edition."""
    connection = database.connect(database.folder() / f"{name}.db", schema)
    try:
        stored = connection.execute("SELECT edition FROM edition").fetchone()
        if stored is None:
            with connection:
                connection.execute("INSERT INTO edition VALUES (?)", (edition,))
        elif stored != (edition,):
            raise database.Outdated
    except BaseException:
        connection.close()
        raise
    return connection


def _copy_to_memory(name: str, schema: str, edition: str) -> sqlite3.Connection:
    """Return a cache in memory, which starts from the cache on disk if that can be read."""
    memory = database.connect(None, schema)
    with suppress(OSError, sqlite3.Error), closing(_open_on_disk(name, schema, edition)) as disk:
        disk.backup(memory)
    return memory
