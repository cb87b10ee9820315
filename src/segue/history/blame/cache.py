"""Keep every conversation's edits and commits in the index's folder, so that a later call reads only what changed.

The cache holds hashes, numbers and times, and no text of a conversation. It can always be rebuilt. Where it cannot be
written, as in an agent's sandbox, a copy in memory is brought up to date instead.
"""

import json
import sqlite3
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from segue.core.errors import SegueError
from segue.history import reading, side_cache
from segue.history.blame.events import Change, Event, Moment, events_in
from segue.history.blame.hashes import pack, unpack
from segue.history.index import database
from segue.history.stores import Failure, Found
from segue.tools.reader import Reading

VERSION = 2
"""Raise this when the schema or the events change: every cache then rebuilds itself."""

NAME = "blame"
SCHEMA = """
    CREATE TABLE edition (edition);
    CREATE TABLE files (file INTEGER PRIMARY KEY, key UNIQUE, stamp);
    CREATE TABLE events (
        event INTEGER PRIMARY KEY, file, keys, call, message, turn, at, finished_at,
        path, depth, lines, added, removed, is_whole_file
    );
    CREATE INDEX events_by_file ON events (file);
    CREATE TABLE keys (hash, event, PRIMARY KEY (hash, event)) WITHOUT ROWID
"""
LOOK_UP = """
    SELECT files.key, keys, call, message, turn, at, finished_at, path, depth, lines, added, removed, is_whole_file
    FROM events JOIN files USING (file)
    WHERE event IN (SELECT event FROM keys WHERE hash IN (SELECT value FROM json_each(?)))
    ORDER BY at, files.key, event
"""

Progress = Callable[[int, int], None]


@dataclass(frozen=True, eq=False)  # comparing by value would go through every line of an edit
class Sighting:
    """An event, and the conversation that has it."""

    found: Found
    event: Event


def look_up(
    keys: Iterable[int], conversations: list[Found], failures: list[Failure], progress: Progress | None
) -> list[Sighting]:
    """Bring the cache up to date with `conversations`, and return the events that have any of `keys`, oldest first.

    A conversation that cannot be read is added to `failures`.
    """
    by_key = {database.key_of(found): found for found in conversations}
    wanted = json.dumps(sorted(keys))

    def answer(connection: sqlite3.Connection) -> list[Sighting]:
        with closing(connection):
            connection.execute("PRAGMA temp_store = MEMORY")  # a sandbox may have no folder for temporary files
            unreadable = _refresh(connection, by_key, progress)
            rows = connection.execute(LOOK_UP, (wanted,)).fetchall()
        failures.extend(unreadable)
        return [Sighting(by_key[key], _event_from(columns)) for key, *columns in rows if key in by_key]

    return side_cache.ask(NAME, SCHEMA, str(VERSION), answer)


def _refresh(connection: sqlite3.Connection, by_key: dict[bytes, Found], progress: Progress | None) -> list[Failure]:
    """Read the new and changed conversations, and forget the deleted ones. Returns those that could not be read.

    Each conversation is one transaction, so an interrupted refresh keeps what it has read.
    """
    stamps = dict(connection.execute("SELECT key, stamp FROM files"))
    with connection:
        for key in stamps.keys() - by_key.keys():
            _forget(connection, key)

    changed = [(key, found) for key, found in by_key.items() if stamps.get(key) != found.ref.stamp]
    failures = []
    for done, (key, found) in enumerate(changed, 1):
        try:
            events = _read(found)
        except SegueError as error:
            failures.append(Failure(found.ref.tool, found.ref.id, error.code, error.message))
            with connection:
                _forget(connection, key)
        else:
            with connection:
                _forget(connection, key)
                _save(connection, key, found.ref.stamp, events)
        if progress:
            progress(done, len(changed))
    return failures


def _read(found: Found) -> list[Event]:
    about = reading.overview(found, redactor=None)
    return list(events_in(reading.messages(found, Reading()), about.workspace, about.started_at.timestamp()))


def _forget(connection: sqlite3.Connection, key: bytes) -> None:
    """Delete all that the cache has of a conversation."""
    # Writing comes first, because that takes the lock: another command cannot add events between the two steps.
    connection.execute("UPDATE files SET stamp = NULL WHERE key = ?", (key,))
    in_file = "WHERE file = (SELECT file FROM files WHERE key = ?)"
    for event, keys in connection.execute(f"SELECT event, keys FROM events {in_file}", (key,)).fetchall():
        connection.executemany("DELETE FROM keys WHERE hash = ? AND event = ?", [(one, event) for one in unpack(keys)])
    connection.execute(f"DELETE FROM events {in_file}", (key,))
    connection.execute("DELETE FROM files WHERE key = ?", (key,))


def _save(connection: sqlite3.Connection, key: bytes, stamp: str, events: list[Event]) -> None:
    file = connection.execute("INSERT INTO files VALUES (NULL, ?, ?)", (key, stamp)).lastrowid
    for event in events:
        row = (file, pack(event.keys), *event.moment, *_change_columns(event.change))
        number = connection.execute(f"INSERT INTO events VALUES (NULL{', ?' * len(row)})", row).lastrowid
        connection.executemany("INSERT INTO keys VALUES (?, ?)", [(one, number) for one in event.keys])


def _change_columns(change: Change | None) -> tuple[object, ...]:
    if change is None:
        return (None,) * len(Change._fields)
    hashes = (pack(change.lines), pack(change.added), pack(change.removed))
    return (pack(change.path), change.depth, *hashes, change.is_whole_file)


def _event_from(columns: list[Any]) -> Event:
    keys, *moment, path, depth, lines, added, removed, is_whole_file = columns
    change = None
    if path is not None:
        change = Change(
            path=unpack(path),
            depth=depth,
            lines=unpack(lines),
            added=frozenset(unpack(added)),
            removed=frozenset(unpack(removed)),
            is_whole_file=bool(is_whole_file),
        )
    return Event(Moment(*moment), change, frozenset(unpack(keys)))
