"""Keep every request's tokens and cost in the index's folder, so that a later call reads only what changed.

The cache holds no text of a conversation, and can always be rebuilt. Where it cannot be written, as in an agent's
sandbox, a copy in memory is brought up to date instead.
"""

import sqlite3
from collections.abc import Callable
from contextlib import closing
from typing import NamedTuple, TypeVar

from segue.core.errors import cause
from segue.history import side_cache
from segue.history.index import database
from segue.history.stores import Failure, Found
from segue.history.usage import prices
from segue.tools.tool import Tool

VERSION = 2
"""Raise this when the schema or any meter's results change: every cache then rebuilds itself."""

NAME = "usage"
# `file` has one type in every table. Otherwise SQLite could not use the primary keys for a join.
SCHEMA = """
    CREATE TABLE edition (edition);
    CREATE TABLE rates (rates);
    CREATE TABLE files (
        file INTEGER PRIMARY KEY, key UNIQUE, stamp, bookmark, tool, conversation, parent, workspace, started_at,
        limit_at, limit_resets_at
    );
    CREATE TABLE requests (
        file INTEGER, key, at, model, input_tokens, output_tokens, cache_read_tokens, cache_write_tokens, cost,
        context_window, is_inherited, is_aside, is_counted, PRIMARY KEY (file, key)
    ) WITHOUT ROWID;
    CREATE INDEX requests_by_key ON requests (key);
    CREATE TABLE refusals (file INTEGER, at, resets_at, PRIMARY KEY (file, at)) WITHOUT ROWID
"""

Answer = TypeVar("Answer")
Progress = Callable[[int, int], None]


class Files(NamedTuple):
    """The files that a question is about, by their keys. `is_everything` says that any other file is gone."""

    found: dict[bytes, Found]
    is_everything: bool


def files_of(tools: list[Tool], failures: list[Failure]) -> Files:
    """Find every file in which these tools record requests. Problems are added to `failures`."""
    found: list[Found] = []
    for tool in tools:
        problems: list[str] = []
        try:
            found.extend(Found(tool, ref) for ref in tool.store.scan_with_superseded(problems))
        except Exception as error:  # one broken store must not hide the others
            problems.append(cause(error))
        failures.extend(Failure(tool.name, None, "list_failed", problem) for problem in problems)
    return Files({database.key_of(file): file for file in found}, is_everything=True)


def ask(
    files: Files,
    question: Callable[[sqlite3.Connection], Answer],
    failures: list[Failure],
    progress: Progress | None = None,
) -> Answer:
    """Bring the cache up to date for `files`, and return what `question` finds in it.

    The question sees those files as the table `chosen`. A file that cannot be read is added to `failures`.
    """

    def answer(connection: sqlite3.Connection) -> Answer:
        with closing(connection):
            unreadable = _refresh(connection, files, progress)
            _choose(connection, files)
            result = question(connection)
        failures.extend(unreadable)
        return result

    edition = f"{VERSION} {prices.edition()}"  # other meters or other prices give other figures
    return side_cache.ask(NAME, SCHEMA, edition, answer)


def _refresh(connection: sqlite3.Connection, files: Files, progress: Progress | None) -> list[Failure]:
    """Read the new and changed files, and forget the deleted files. Returns the files that could not be read."""
    stamps = dict(connection.execute("SELECT key, stamp FROM files"))
    changed = {key: found for key, found in files.found.items() if stamps.get(key) != found.ref.stamp}
    deleted = [key for key in stamps if files.is_everything and key not in files.found]
    if not changed and not deleted:
        return []
    from segue.history.usage.metering import update  # the meters are slow to import

    return update(connection, changed, deleted, progress)


def _choose(connection: sqlite3.Connection, files: Files) -> None:
    """Make the temporary table `chosen`, with the rows of `files`."""
    connection.execute("PRAGMA temp_store = MEMORY")  # a sandbox may have no folder for temporary files
    connection.create_function("is_chosen", 1, files.found.__contains__)
    connection.execute("CREATE TEMP TABLE chosen AS SELECT * FROM files WHERE is_chosen(key)")
