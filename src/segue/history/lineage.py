"""Record which conversations are Segue's copies, and of what. Only ids and digests are stored, never content."""

import sqlite3
from collections.abc import Iterable
from contextlib import AbstractContextManager
from typing import NamedTuple

from segue.conversation.overview import Source
from segue.core import records
from segue.core.paths import state_dir, workspace_key

VERSION = 1
COPY_CLOCK_LEAD = 5  # seconds by which a fresh copy's times may be later than its source's


class Record(NamedTuple):
    """One copy. `family` is shared by the copies of one source in one target and workspace.

    The record is saved before the copy is written. It is saved again afterwards with `digest` and `fidelity` (as JSON),
    so a record without a digest marks an interrupted write. The fields are the table's columns, in order.
    """

    tool: str
    id: str
    family: str
    source_tool: str
    source_id: str
    source_stamp: str
    source_digest: str
    prompts: int
    digest: str | None = None
    fidelity: str | None = None

    @property
    def source(self) -> Source:
        """The conversation that was copied."""
        return Source(tool=self.source_tool, id=self.source_id)


def family_name(
    source: Source, target: str, workspace: str, scrub: bool, withhold_private: bool, variants: Iterable[str] = ()
) -> str:
    """Return the hash that names a family. It is stored, and copies' ids come from it, so it must not change.

    `variants` names any other settings that keep copies apart.
    """
    # Imported here, because every listing imports this module.
    import hashlib
    import json

    key = [source.tool, source.id, target, workspace_key(workspace), scrub]
    if withhold_private and not scrub:
        key.append("withheld")  # otherwise a copy that has the private text would be reused
    key += variants
    return hashlib.sha256(json.dumps(key).encode()).hexdigest()


def all_records() -> list[Record]:
    """Return the record of every copy, oldest first."""
    return _select("1 = 1")[::-1]


def sources() -> dict[tuple[str, str], Source]:
    """Return the source of every copy, by the copy's tool and id."""
    return {(record.tool, record.id): record.source for record in _select("1 = 1")}


def of_family(family: str) -> list[Record]:
    """Return the records of a family's copies, newest first."""
    return _select("family = ?", family)


def of_copy(tool: str, copy_id: str) -> Record | None:
    """Return a conversation's record, or None if the conversation is not a copy that Segue made."""
    found = _select("tool = ? AND id = ?", tool, copy_id)
    return found[0] if found else None


def save(record: Record) -> None:
    """Store a record, replacing any earlier record of the same copy."""
    placeholders = ", ".join("?" for _ in record)
    with _database(write=True) as database:
        database.execute(f"INSERT OR REPLACE INTO copies VALUES ({placeholders})", record)


def forget(record: Record) -> None:
    """Delete a record. The copy itself is not touched."""
    with _database(write=True) as database:
        database.execute("DELETE FROM copies WHERE tool = ? AND id = ?", (record.tool, record.id))


def _select(condition: str, *values: str) -> list[Record]:
    with _database() as database:
        rows = database.execute(f"SELECT * FROM copies WHERE {condition} ORDER BY rowid DESC", values)
        return [Record(*row) for row in rows]


def _database(write: bool = False) -> AbstractContextManager[sqlite3.Connection]:
    schema = f"CREATE TABLE copies ({', '.join(Record._fields)}, UNIQUE (tool, id))"
    return records.opened(state_dir() / "lineage.db", schema, VERSION, write)
