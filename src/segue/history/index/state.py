"""Report on the index, or rebuild it."""

import sqlite3
from contextlib import closing, suppress
from typing import NamedTuple

from segue.history.index import database
from segue.history.index.catalog import Catalog
from segue.history.index.fulltext import FullText, Progress
from segue.history.stores import Failure, every_tool


class IndexState(NamedTuple):
    """The state of the search index.

    `pending` counts the new or changed conversations, which the next search reads. `size` is in bytes.
    """

    path: str
    conversations: int
    indexed: int
    pending: int
    size: int
    failures: list[Failure]


def index_state(*, rebuild: bool = False, wait: bool = False, progress: Progress | None = None) -> IndexState:
    """Report on the search index.

    With `wait`, first finish the index. With `rebuild`, first delete the index and read every conversation again.
    """
    if rebuild:
        database.discard("catalog")
    catalog = Catalog(every_tool())
    with closing(FullText(catalog)) as index:
        if rebuild or wait:
            index.refresh(progress, rebuild)
        else:
            with suppress(OSError, sqlite3.Error):  # everything then counts as pending
                index.open(database.BRIEF_SECONDS)
        pending = len(index.pending())
        failures = catalog.failures + index.failures()

    total = len(catalog.found)
    folder = database.folder()
    return IndexState(
        path=str(folder),
        conversations=total,
        indexed=total - pending,
        pending=pending,
        size=sum(path.stat().st_size for path in folder.glob("*.db")),
        failures=failures,
    )
