"""Cache the overview of every conversation. A conversation is read again only when its stamp changes."""

import os
import sqlite3
from collections.abc import Callable, Collection, Iterable
from contextlib import closing, suppress
from datetime import UTC, datetime
from functools import cache, cached_property
from typing import Any, NamedTuple

from segue.conversation.overview import Ending, Overview, Source
from segue.conversation.secrets import Redactor
from segue.core.errors import SegueError
from segue.core.paths import Place
from segue.core.periods import parse_since
from segue.history import lineage
from segue.history.archive.store import NAME as ARCHIVE
from segue.history.index import database
from segue.history.moves.record import Moves
from segue.history.stores import Failure, Found, scan
from segue.tools.tool import Tool


class Row(NamedTuple):
    """An overview as it is stored. Thousands of rows are filtered and sorted, and only a few become an `Overview`."""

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


COLUMNS = ", ".join(Row._fields)
SCHEMA = f"""
CREATE TABLE rows ({COLUMNS}, store, checksum, PRIMARY KEY (key)) WITHOUT ROWID;
CREATE INDEX by_time ON rows (updated_at, key, store, checksum)
"""
GROWTH = 8  # how many times more rows to load, when too few have passed a filter
KEYS_PER_QUERY = 500  # SQLite limits a query's parameters

RowFilter = Callable[[list[Row]], list[Row]]
"""Returns those of the given rows that pass, in the same order."""


def newest_first(rows: Iterable[Row]) -> list[Row]:
    """Sort rows by when they were updated. The keys settle a tie, as they do in the cache."""
    return sorted(rows, key=lambda row: (row.updated_at, row.key), reverse=True)


class Catalog:
    """The conversations that are in the stores of `tools` now. Creating a catalog scans the stores.

    `found` and `rows` have the same keys, which come from `database.key_of`. Rows are loaded when they are asked for.
    `scan` describes `every_file`.
    """

    def __init__(self, tools: list[Tool], every_file: bool = False) -> None:
        self.tools = tools
        self._redactor = Redactor(os.environ)
        self.failures: list[Failure] = []
        self.found = {database.key_of(found): found for found in scan(tools, self.failures, every_file)}
        self._loaded: dict[bytes, Row] = {}
        self._repository_of = cache(_repository_of)  # it runs git, and a filter may be applied many times

    @cached_property
    def rows(self) -> dict[bytes, Row]:
        """Every conversation's row. Loading them also removes the deleted conversations from the cache."""
        cached = _load_cache(keys=None)
        gone = [key for key in cached if self.is_gone(key)]
        self._load([key for key in self.found if key not in self._loaded], cached, gone)
        return {key: self._loaded[key] for key in self.found}

    def rows_of(self, keys: Iterable[bytes]) -> list[Row]:
        """Return the rows of these conversations, without loading any other row."""
        keys = list(keys)
        missing = [key for key in keys if key not in self._loaded]
        if missing:
            self._load(missing, _load_cache(missing), gone=[])
        return [self._loaded[key] for key in keys]

    def newest(self, keep: RowFilter, count: int | None) -> list[Row]:
        """Return the newest rows that pass `keep`, newest first: at least `count` of them, or all that there are.

        If nothing has changed, the cache sorts the rows, and the older rows are never loaded.
        """
        if count:
            stores = [tool.name for tool in self.tools]
            to_load = count
            while to_load < len(self.found) and (keys := _newest_cached_keys(stores, self.checksum, to_load)):
                rows = keep(self.rows_of(key for key in keys if key in self.found))
                if len(rows) >= count:
                    return rows
                to_load *= GROWTH
        return newest_first(keep(list(self.rows.values())))

    def keys_of(self, conversations: Collection[tuple[str, str]]) -> list[bytes]:
        """Return the keys of those conversations, each named by its tool and id, that are in a store."""
        ids = {conversation_id for _, conversation_id in conversations}
        if not ids:
            return []
        return [key for key, (_, ref) in self.found.items() if ref.id in ids and ref.key in conversations]

    @cached_property
    def checksum(self) -> int:
        """The sum of every conversation's `database.checksum`."""
        return sum([database.checksum(key, found.ref.stamp) for key, found in self.found.items()])

    def forget(self, gone: list[bytes]) -> None:
        """Remove deleted conversations from the cache."""
        _save_cache(changed=[], gone=gone)

    def is_gone(self, key: bytes) -> bool:
        """Say whether a conversation was deleted from its store.

        A store that is missing or failing may be back in a moment, so its conversations do not count as gone.
        """
        return key not in self.found and database.tool_of(key) in self._fully_scanned

    def select(
        self, cwd: str | os.PathLike[str] | None, since: str | datetime | None, subagents: bool = True
    ) -> list[Row]:
        """Return the rows of the workspace `cwd` that were updated at `since` or later. None means no filter."""
        keep = self.row_filter(cwd, since, subagents)
        return keep(list(self.rows.values()))

    def row_filter(
        self, cwd: str | os.PathLike[str] | None, since: str | datetime | None, subagents: bool = True
    ) -> RowFilter:
        """Return a function that filters any rows as `select` does."""
        place = Place(cwd) if cwd is not None else None
        start = parse_since(since).timestamp() if since is not None else 0

        def keep(rows: list[Row]) -> list[Row]:
            rows = [row for row in rows if row.updated_at >= start]
            if not subagents:
                rows = [row for row in rows if not row.parent]
            return self._in_place(rows, place) if place else rows

        return keep

    def overview(self, row: Row) -> Overview:
        """Turn a row into an `Overview`."""
        tool, ref = self.found[row.key]
        resets_at = datetime.fromtimestamp(row.resets_at, UTC) if row.resets_at else None
        return Overview(
            tool=ref.tool,
            id=ref.id,
            title=self._redactor.text(row.title),  # again, since this environment may hold other secrets
            workspace=row.workspace,
            started_at=datetime.fromtimestamp(row.started_at, UTC),
            updated_at=datetime.fromtimestamp(row.updated_at, UTC),
            ending=Ending(kind=row.ending, resets_at=resets_at) if row.ending else None,
            parent=row.parent,
            size=ref.size,
            copied_from=self.sources.get(ref.key),
            author=row.author,
            unreadable=row.unreadable,
            repository=row.repository,
            archived=tool.name == ARCHIVE,
        )

    @cached_property
    def sources(self) -> dict[tuple[str, str], Source]:
        """The source of every known copy, by the copy's tool and id."""
        archived = {}  # a copy that was made on another machine names its source in its archive entry
        archived_keys = [key for key, (tool, _) in self.found.items() if tool.name == ARCHIVE]
        for row in self.rows_of(archived_keys):
            if row.source_tool:
                archived[self.found[row.key].ref.key] = Source(tool=row.source_tool, id=row.source_id or "")
        try:
            return archived | lineage.sources()
        except SegueError as error:
            self.report(error)
            return archived

    def report(self, error: SegueError) -> None:
        """Add a fault in Segue's own records to `failures`, unless it is already there."""
        failure = Failure(tool="segue", id=None, code=error.code, message=error.message)
        if failure not in self.failures:
            self.failures.append(failure)

    @cached_property
    def _fully_scanned(self) -> set[str]:
        """The names of the tools whose stores exist and were listed without a problem."""
        failed = {failure.tool for failure in self.failures}
        return {tool.name for tool in self.tools if tool.name not in failed and tool.store.exists()}

    def _in_place(self, rows: list[Row], place: Place) -> list[Row]:
        """Keep the rows of one workspace. Archived rows have other machines' paths, so they match by repository too."""
        repository = self._repository_of(place.folder) if any(row.repository for row in rows) else None

        def is_here(row: Row) -> bool:
            if row.repository:
                return row.repository == repository or place.holds(row.workspace)
            if row.author and row.workspace:  # scrubbing wrote the home folder as ~
                return place.holds(os.path.expanduser(row.workspace))
            return place.holds(row.workspace)

        return list(filter(is_here, rows))

    @cached_property
    def _moves(self) -> Moves | None:
        """The record of moved projects, or None if it cannot be read."""
        try:
            return Moves.load()
        except SegueError as error:
            self.report(error)
            return None

    def _apply_moves(self, keys: list[bytes]) -> None:
        """Give the rows of moved projects their new workspaces. The cache keeps the workspaces that tools recorded."""
        moves = self._moves
        if not (moves and moves.relocations):
            return
        for key in keys:
            row = self._loaded[key]
            if relocation := moves.of(self.found[key].ref.key, row.workspace):
                self._loaded[key] = row._replace(workspace=relocation.workspace)

    def _load(self, keys: list[bytes], cached: dict[bytes, Row], gone: list[bytes]) -> None:
        """Load these conversations' rows from `cached`, or from the stores if they have changed. Update the cache."""
        changed = []
        for key in keys:
            row = cached.get(key)
            if row and row.stamp == self.found[key].ref.stamp:
                self._loaded[key] = row
            else:
                changed.append(key)
        if changed or gone:
            _save_cache(self._read_rows(changed), gone)
        self._apply_moves(keys)

    def _read_rows(self, keys: list[bytes]) -> list[Row]:
        """Load these conversations' rows from their stores, and return the rows that are worth caching."""
        from segue.history import reading

        to_cache = []
        for key in keys:
            found = self.found[key]
            try:
                self._loaded[key] = _row(key, found, reading.overview(found, self._redactor))
            except SegueError as error:
                self._loaded[key] = _row(key, found, reading.placeholder(found, error))
                if reading.may_pass(error):
                    continue  # not cached, so that the next command tries again
            to_cache.append(self._loaded[key])
        return to_cache


def _repository_of(folder: str) -> str | None:
    from segue.core.git import repository_of

    return repository_of(folder)


def _connect() -> sqlite3.Connection:
    """Open the cache. A locked cache is not worth a long wait, since the stores have the same answer."""
    return database.connect(database.folder() / "catalog.db", SCHEMA, database.BRIEF_SECONDS)


def _load_cache(keys: list[bytes] | None) -> dict[bytes, Row]:
    """Return the cached rows with these keys, or all. A damaged cache is deleted, and an unreadable cache is empty."""
    if not (database.folder() / "catalog.db").exists():
        return {}
    try:
        with closing(_connect()) as connection:
            rows = map(Row._make, _select(connection, keys))
            return {row.key: row for row in rows}
    except (OSError, sqlite3.Error, TypeError) as error:
        has_wrong_columns = isinstance(error, TypeError)
        if has_wrong_columns or database.is_damage(error):
            with suppress(OSError):
                database.discard("catalog")
        return {}


def _select(connection: sqlite3.Connection, keys: list[bytes] | None) -> list[Any]:
    if keys is None:
        return connection.execute(f"SELECT {COLUMNS} FROM rows").fetchall()
    selected = []
    for start in range(0, len(keys), KEYS_PER_QUERY):
        some_keys = keys[start : start + KEYS_PER_QUERY]
        query = f"SELECT {COLUMNS} FROM rows WHERE key IN ({_placeholders(len(some_keys))})"
        selected += connection.execute(query, some_keys).fetchall()
    return selected


def _newest_cached_keys(stores: list[str], checksum: int, count: int) -> list[bytes]:
    """Return the keys of the newest `count` rows of these stores, or no keys if the cache is not up to date."""
    if not (database.folder() / "catalog.db").exists():
        return []
    of_stores = f"FROM rows WHERE store IN ({_placeholders(len(stores))})"
    with suppress(OSError, sqlite3.Error), closing(_connect()) as connection:
        connection.execute("BEGIN")  # so that no other command changes the rows between the two queries
        (cached_checksum,) = connection.execute(f"SELECT sum(checksum) {of_stores}", stores).fetchone()
        if cached_checksum == checksum:
            query = f"SELECT key {of_stores} ORDER BY updated_at DESC, key DESC LIMIT ?"
            return [key for (key,) in connection.execute(query, [*stores, count])]
    return []


def _placeholders(count: int) -> str:
    return ", ".join("?" * count)


def _save_cache(changed: list[Row], gone: list[bytes]) -> None:
    """Update the cache in one transaction. Failure is ignored, since the rows can always be read again."""
    values = [(*row, database.tool_of(row.key), database.checksum(row.key, row.stamp)) for row in changed]
    placeholders = _placeholders(len(Row._fields) + 2)
    with suppress(OSError, sqlite3.Error), closing(_connect()) as connection, connection:
        connection.executemany(f"INSERT OR REPLACE INTO rows VALUES ({placeholders})", values)
        connection.executemany("DELETE FROM rows WHERE key = ?", [(key,) for key in gone])


def _row(key: bytes, found: Found, about: Overview) -> Row:
    ending, resets_at = about.ending or (None, None)
    source_tool, source_id = about.copied_from or (None, None)
    return Row(
        key=key,
        stamp=found.ref.stamp,
        title=about.title,
        workspace=about.workspace,
        started_at=about.started_at.timestamp(),
        updated_at=about.updated_at.timestamp(),
        ending=ending,
        resets_at=resets_at.timestamp() if resets_at else None,
        parent=about.parent,
        author=about.author,
        unreadable=about.unreadable,
        repository=about.repository,
        source_tool=source_tool,
        source_id=source_id,
    )
