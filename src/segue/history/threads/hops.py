"""Record what threads need to know about each copy. Only ids, times and digests are stored, never content.

This is a second file beside the lineage, so that earlier releases can still open the lineage.
"""

import sqlite3
import time
from contextlib import AbstractContextManager, suppress
from typing import NamedTuple

from segue.conversation.overview import Source
from segue.core import records
from segue.core.errors import SegueError
from segue.core.paths import state_dir

VERSION = 1


class Hop(NamedTuple):
    """A copy and its source, as they were when the copy was made. Times are in Unix seconds.

    - `digest` repeats the lineage's, which shows that both records describe the same copy.
    - `stamp` and `updated_at` are the untouched copy's.
    - `source_updated_at` is the latest time that the source can show without having been carried on.
    - `is_scrubbed` and `withholds_private` also hold for every later copy of this copy.
    - `is_from_outside` says that the source was an archive entry or a loose file, and so is no member of the thread.
    - `turns` is JSON: for each prompt in the untouched copy, the digest of all before it, and its time.
    """

    tool: str
    id: str
    digest: str
    made_at: float
    stamp: str
    updated_at: float
    source_updated_at: float
    is_scrubbed: bool
    withholds_private: bool
    is_from_outside: bool
    turns: str


class Choices(NamedTuple):
    """When each member was last reopened, and when the person last chose another branch instead of it."""

    reopened: dict[Source, float]
    set_aside: dict[Source, float]


SCHEMA = f"""
CREATE TABLE hops ({", ".join(Hop._fields)}, UNIQUE (tool, id));
CREATE TABLE choices (tool, id, kind, at, UNIQUE (tool, id, kind))
"""


def save(hop: Hop) -> None:
    """Store a hop, replacing any earlier hop of the same copy."""
    placeholders = ", ".join("?" for _ in hop)
    with _database(write=True) as database:
        database.execute(f"INSERT OR REPLACE INTO hops VALUES ({placeholders})", hop)


def load() -> list[Hop]:
    """Return every hop. The `turns` are left empty, since they are large and a listing needs none."""
    columns = ", ".join(name for name in Hop._fields if name != "turns")
    with _database() as database:
        return [Hop(*row) for row in database.execute(f"SELECT {columns}, '' FROM hops")]


def turns_of(copy: Source, digest: str | None) -> str:
    """Return a copy's `turns`, or an empty JSON list if none were recorded."""
    query = "SELECT turns FROM hops WHERE tool = ? AND id = ? AND digest = ?"
    with _database() as database:
        row = database.execute(query, (*copy, digest)).fetchone()
    return row[0] if row else "[]"


def choices() -> Choices:
    """Return what `note_reopened` and `note_set_aside` have recorded."""
    by_kind: dict[str, dict[Source, float]] = {"reopened": {}, "set_aside": {}}
    with _database() as database:
        for tool, member_id, kind, at in database.execute("SELECT * FROM choices"):
            by_kind[kind][Source(tool, member_id)] = at
    return Choices(**by_kind)


def note_reopened(member: Source) -> None:
    """Record that the thread has just gone back to this member."""
    _note_choice(member, "reopened", time.time())


def note_set_aside(member: Source, updated_at: float) -> None:
    """Record that the person chose another branch, so that Segue does not ask again until this member changes.

    An `updated_at` of 0 undoes that.
    """
    _note_choice(member, "set_aside", updated_at)


def _note_choice(member: Source, kind: str, at: float) -> None:
    # Reopening must also work where Segue cannot write, as in an agent's sandbox.
    with suppress(SegueError), _database(write=True) as database:
        database.execute("INSERT OR REPLACE INTO choices VALUES (?, ?, ?, ?)", (*member, kind, at))


def _database(write: bool = False) -> AbstractContextManager[sqlite3.Connection]:
    return records.opened(state_dir() / "threads.db", SCHEMA, VERSION, write)
