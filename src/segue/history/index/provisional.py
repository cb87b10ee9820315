"""An index that answers one query before the whole index is built.

It joins what is on disk so far with the query's candidates, which it indexes in memory. It writes no shard and takes
no lock, so it does not wait for the background indexer.
"""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import suppress

from segue.history.index import raw_scan
from segue.history.index.building import size_of
from segue.history.index.catalog import Catalog, RowFilter
from segue.history.index.fulltext import FullText, shard_paths
from segue.history.index.indexer import Indexer
from segue.history.index.shard import Shard
from segue.history.index.tokens import Term

MEGABYTE = 1024 * 1024
LARGE_BACKLOG = 32 * MEGABYTE  # of conversations. Less than this takes about a second, and is simply indexed
CHANGED_SIZE = MEGABYTE  # the most that a changed conversation adds to the backlog, since indexing resumes near its end
QUICK_BYTES = 32 * MEGABYTE  # of candidates, after which a quick search is content with any hit
MAX_IN_MEMORY = 256 * MEGABYTE  # of candidates, which take about half as much memory
BUSY_SECONDS = 0.1


class ProvisionalIndex(FullText):
    """The readable shards as they are now, without the conversations that have changed since they were indexed.

    `backlog` has the keys of all the conversations that are missing, newest first. The background indexer cannot
    commit until this index is closed.
    """

    def __init__(self, catalog: Catalog) -> None:
        super().__init__(catalog)
        self.added_bytes = 0
        for path in shard_paths():
            with suppress(OSError, sqlite3.Error):  # the conversations of a busy or damaged shard join the backlog
                shard = Shard(path, BUSY_SECONDS)
                self.slots.update(self._slots_in(shard, hold=True))
                self.shards.append(shard)

        self.backlog = sorted(self.pending(), key=lambda key: catalog.found[key].ref.modified, reverse=True)
        backlog_bytes = 0
        for key in self.backlog:
            outdated = self.slots.pop(key, None)
            backlog_bytes += min(self._size(key), CHANGED_SIZE) if outdated else self._size(key)
        self.is_far_behind = backlog_bytes >= LARGE_BACKLOG

    def candidates(
        self, terms: list[Term], keep: RowFilter, thorough: bool, step: Callable[[], object]
    ) -> Iterator[bytes]:
        """Yield the backlog's conversations that may have the terms and that pass `keep`. Call `step` for each look."""
        words = raw_scan.scannable_words(terms)
        pairs = raw_scan.scannable_pairs(terms)
        for key in self.backlog:
            step()
            is_candidate = raw_scan.is_candidate(self.catalog.found[key], words, thorough, pairs)
            if is_candidate and keep(self.catalog.rows_of([key])):
                yield key

    def one_batch(self, candidates: Iterator[bytes]) -> Iterator[list[bytes]]:
        """Yield all the candidates as one batch, or yield nothing if they would not fit in memory."""
        batch = []
        batch_bytes = 0
        for key in candidates:
            batch.append(key)
            batch_bytes += self._size(key)
            if batch_bytes > MAX_IN_MEMORY:
                return
        yield batch

    def growing_batches(self, candidates: Iterator[bytes], count: int) -> Iterator[list[bytes]]:
        """Yield `count` candidates, then twice as many, and so on. Skip a candidate that would not fit in memory."""
        batch = []
        batch_bytes = 0
        for key in candidates:
            if self.added_bytes + batch_bytes + self._size(key) > MAX_IN_MEMORY:
                continue
            batch.append(key)
            batch_bytes += self._size(key)
            if len(batch) == count or batch_bytes >= QUICK_BYTES:
                yield batch
                batch = []
                batch_bytes = 0
                count *= 2
        yield batch

    def add(self, keys: list[bytes], step: Callable[[], object]) -> None:
        """Index these conversations in memory, and call `step` after each."""
        shard = Shard(path=None)
        self.shards.append(shard)
        Indexer(shard).run(self._jobs(keys), step)
        self.slots.update(self._slots_in(shard))
        self.added_bytes += sum(map(self._size, keys))

    def _size(self, key: bytes) -> int:
        return size_of(self.catalog.found[key].ref)
