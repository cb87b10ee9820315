"""Keep conversations' branches, models and files in the index's folder, so that a filter reads only what changed.

Only a filter by branch, file or model fills the cache, and only with the conversations that the filter is asked about.
Branches and paths are kept as hashes, so that the cache has no text which a store has since lost or masked.
"""

import hashlib
import sqlite3
from collections.abc import Callable
from contextlib import closing
from typing import NamedTuple

from segue.core.errors import SegueError
from segue.core.system import composed
from segue.history import reading, side_cache
from segue.history.facets import Facets, branches_of
from segue.history.filters import Filters
from segue.history.index.catalog import Catalog
from segue.history.stores import Failure, Found
from segue.tools.reader import Reading

VERSION = 1
"""Raise this when the schema or the facets change: every cache then rebuilds itself."""

NAME = "facets"
SCHEMA = """
    CREATE TABLE edition (edition);
    CREATE TABLE facets (key PRIMARY KEY, stamp, branches, models, files)
"""
HASH_BYTES = 6

Progress = Callable[[int, int], None]


class Stored(NamedTuple):
    """A conversation's facets as the cache has them. Each field has one value to a line."""

    branches: str
    models: str
    files: str


class FacetFilter:
    """Says which of a catalog's conversations have the branch, file and model of `filters`, and remembers the answers.

    A conversation that cannot be read does not match, and is added to the catalog's failures.
    """

    def __init__(self, catalog: Catalog, filters: Filters, progress: Progress | None = None) -> None:
        self._catalog = catalog
        self._progress = progress
        # Empty text is in any text, so a filter that was not given lets every conversation pass.
        self._wanted = Stored(
            branches=_hashed(filters.branch) if filters.branch else "",
            models=filters.model or "",
            files=_hashed_path(filters.file) if filters.file else "",
        )
        self._verdicts: dict[bytes, bool] = {}

    def matching(self, keys: list[bytes]) -> set[bytes]:
        """Return those of the conversations that match."""
        new_keys = [key for key in keys if key not in self._verdicts]
        if new_keys:
            side_cache.ask(NAME, SCHEMA, str(VERSION), lambda connection: self._judge(connection, new_keys))
        return {key for key in keys if self._verdicts[key]}

    def _judge(self, connection: sqlite3.Connection, keys: list[bytes]) -> None:
        """Note whether each conversation matches. Each is saved by itself, so that an interruption loses nothing."""
        with closing(connection):
            if not self._verdicts:
                self._forget_deleted(connection)
            outdated = []
            for key in keys:
                query = "SELECT branches, models, files FROM facets WHERE key = ? AND stamp = ?"
                row = connection.execute(query, (key, self._catalog.found[key].ref.stamp)).fetchone()
                if row:
                    self._verdicts[key] = self._matches(Stored(*row))
                else:
                    outdated.append(key)

            for done, key in enumerate(outdated, 1):
                stored = self._read_and_save(connection, key)
                self._verdicts[key] = stored is not None and self._matches(stored)
                if self._progress:
                    self._progress(done, len(outdated))

    def _matches(self, stored: Stored) -> bool:
        return all(wanted in values for wanted, values in zip(self._wanted, stored, strict=True))

    def _read_and_save(self, connection: sqlite3.Connection, key: bytes) -> Stored | None:
        """Read a conversation's facets from its store, and cache them. Returns None if it cannot be read."""
        found = self._catalog.found[key]
        try:
            stored = _read(found)
        except SegueError as error:
            failure = Failure(tool=found.ref.tool, id=found.ref.id, code=error.code, message=error.message)
            if failure not in self._catalog.failures:
                self._catalog.failures.append(failure)
            return None
        with connection:
            connection.execute("INSERT OR REPLACE INTO facets VALUES (?, ?, ?, ?, ?)", (key, found.ref.stamp, *stored))
        return stored

    def _forget_deleted(self, connection: sqlite3.Connection) -> None:
        gone = [(key,) for (key,) in connection.execute("SELECT key FROM facets") if self._catalog.is_gone(key)]
        if gone:
            with connection:
                connection.executemany("DELETE FROM facets WHERE key = ?", gone)


def _read(found: Found) -> Stored:
    facets = Facets(reading.overview(found, redactor=None).workspace)
    learned = Reading()
    for _ in facets.watch(reading.messages(found, learned)):
        pass
    models = "\n".join(facets.models).lower()
    return Stored(
        branches="\n".join(map(_hashed, branches_of(found, learned))),
        models=models.encode(errors="replace").decode(),  # SQLite refuses half of a surrogate pair
        files="\n".join(map(_hashed_path, facets.files)),
    )


def _hashed_path(path: str) -> str:
    """Hash each name in a path. One path's result is in another's if its names are in the other path, in a row."""
    return "".join(_hashed(name) for name in path.split("/") if name)


def _hashed(name: str) -> str:
    digest = hashlib.blake2b(composed(name).encode(errors="replace"), digest_size=HASH_BYTES)
    return f"<{digest.hexdigest()}>"
