"""Every conversation's overview, read again only when its stamp changes."""

import os
import sqlite3
from contextlib import closing, suppress
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, NamedTuple

from segue.conversation.overview import Ending, Overview, Source
from segue.conversation.secrets import Redactor
from segue.core.errors import SegueError
from segue.core.paths import Place
from segue.core.times import parse_since
from segue.history import lineage
from segue.history.index import database
from segue.history.stores import Failure, Found, scan
from segue.tools.tool import Tool


class Row(NamedTuple):
    """An overview as it is stored. Thousands are filtered and sorted, and only a few turned into the real thing."""

    key: bytes
    stamp: str
    title: str
    workspace: str | None
    started_at: float
    updated_at: float
    ending: Any
    resets_at: float | None
    parent: str | None
    author: str | None
    unreadable: str | None
    repository: str | None
    source_tool: str | None
    source_id: str | None


SCHEMA = f"CREATE TABLE rows (key PRIMARY KEY, {', '.join(Row._fields[1:])}) WITHOUT ROWID"


class Catalog:
    """What is in the stores of `tools` now."""

    def __init__(self, tools: list[Tool]) -> None:
        self.failures: list[Failure] = []
        self.found = {database.key_of(found): found for found in scan(tools, self.failures)}
        self._tools = tools
        self._redactor = Redactor(os.environ)
        stored = _load()
        self.rows = {key: row for key, found in self.found.items() if (row := stored.get(key))}
        changed = [
            key for key, found in self.found.items() if key not in stored or stored[key].stamp != found.ref.stamp
        ]
        gone = [key for key in stored if self.is_gone(key)]
        if changed or gone:
            self._update(changed, gone)

    def is_gone(self, key: bytes) -> bool:
        """A store that is missing or failing may be back in a moment, so it loses nothing from the index."""
        return key not in self.found and database.tool_of(key) in self._seen_whole

    def select(
        self, cwd: str | os.PathLike[str] | None, since: str | datetime | None, subagents: bool = True
    ) -> list[Row]:
        place = Place(cwd) if cwd is not None else None
        start = parse_since(since).timestamp() if since is not None else 0
        repository = None
        if place and any(row.repository for row in self.rows.values()):  # archived, under other machines' paths
            from segue.core.git import repository_of

            repository = repository_of(place.folder)
        return [
            row
            for row in self.rows.values()
            if row.updated_at >= start
            and (subagents or not row.parent)
            and (not place or place.holds(row.workspace) or (repository and row.repository == repository))
        ]

    def overview(self, row: Row) -> Overview:
        ref = self.found[row.key].ref
        resets_at = datetime.fromtimestamp(row.resets_at, UTC) if row.resets_at else None
        return Overview(
            tool=ref.tool,
            id=ref.id,
            title=self._redactor.text(row.title),  # again, since this environment may hold other secrets
            workspace=row.workspace,
            started_at=datetime.fromtimestamp(row.started_at, UTC),
            updated_at=datetime.fromtimestamp(row.updated_at, UTC),
            ending=row.ending and Ending(row.ending, resets_at),
            parent=row.parent,
            size=ref.size,
            copied_from=self.sources.get((ref.tool, ref.id)),
            author=row.author,
            unreadable=row.unreadable,
            repository=row.repository,
        )

    @cached_property
    def sources(self) -> dict[tuple[str, str], Source]:
        copies = (row for row in self.rows.values() if row.source_tool)  # made on other machines, and archived
        archived = {self.found[row.key].ref.key: Source(row.source_tool or "", row.source_id or "") for row in copies}
        try:
            return archived | lineage.sources()
        except SegueError as error:
            self.failures.append(Failure("segue", None, error.code, error.message))
            return archived

    @cached_property
    def _seen_whole(self) -> set[str]:
        failed = {failure.tool for failure in self.failures}
        return {tool.name for tool in self._tools if tool.name not in failed and tool.store.exists()}

    def _update(self, changed: list[bytes], gone: list[bytes]) -> None:
        from segue.history import reading

        lasting = []
        for key in changed:
            found = self.found[key]
            try:
                self.rows[key] = _row(key, found, reading.overview(found, self._redactor))
            except SegueError as error:
                self.rows[key] = _row(key, found, reading.placeholder(found, error))
                if reading.may_pass(error):
                    continue
            lasting.append(self.rows[key])
        with suppress(OSError, sqlite3.Error), closing(_connect()) as stored, stored:  # it is only a cache
            stored.executemany(f"INSERT OR REPLACE INTO rows VALUES ({', '.join('?' * len(Row._fields))})", lasting)
            stored.executemany("DELETE FROM rows WHERE key = ?", zip(gone))


def _connect() -> sqlite3.Connection:
    return database.connect(database.folder() / "catalog.db", SCHEMA)


def _load() -> dict[bytes, Row]:
    if not (database.folder() / "catalog.db").exists():
        return {}
    try:
        with closing(_connect()) as stored:
            return {row[0]: Row._make(row) for row in stored.execute("SELECT * FROM rows")}
    except (OSError, sqlite3.Error, TypeError) as error:
        if isinstance(error, TypeError) or database.is_damage(error):
            with suppress(OSError):
                database.discard("catalog")
        return {}


def _row(key: bytes, found: Found, about: Overview) -> Row:
    kind, resets_at = about.ending or (None, None)
    times = (
        about.started_at.timestamp(),
        about.updated_at.timestamp(),
        kind,
        resets_at.timestamp() if resets_at else None,
    )
    return Row(
        key,
        found.ref.stamp,
        about.title,
        about.workspace,
        *times,
        about.parent,
        about.author,
        about.unreadable,
        about.repository,
        *(about.copied_from or (None, None)),
    )
