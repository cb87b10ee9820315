"""Keep the full-text index, with all its shards, up to date with a catalog.

The modules that write the index are imported only when there is something to write, so that a search starts quickly.
"""

import sqlite3
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from segue.core.errors import SegueError
from segue.history.index import database
from segue.history.index.catalog import Catalog
from segue.history.index.shard import Shard
from segue.history.stores import Failure

if TYPE_CHECKING:
    from segue.history.index.indexer import Job

Progress = Callable[[int, int], None]
"""Called with the number of conversations done, and the total."""

LOCK_SECONDS = 1800


class Slot(NamedTuple):
    """Where a conversation's text is, and the stamp that the conversation had when it was indexed."""

    shard: Shard
    id: int
    stamp: str | None
    problem: str | None


class FullText:
    """The full-text index. `slots` has each indexed conversation, by its key in the catalog.

    If the index was up to date when it was opened, the slots are not needed, and are not read.
    """

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self.shards: list[Shard] = []
        self.slots: dict[bytes, Slot] = {}
        self._is_up_to_date = False
        self._problems: dict[bytes, str] = {}  # in place of the slots, if those were not read
        self._duplicates: list[Slot] = []
        self._next_number = 0

    def open(self, busy_seconds: float = database.BUSY_SECONDS) -> None:
        """Open the shards that are on disk now, in place of any that were open."""
        self.close()
        for path in shard_paths():
            self.shards.append(Shard(path, busy_seconds))
        self._is_up_to_date = sum(shard.checksum() for shard in self.shards) == self.catalog.checksum
        if self._is_up_to_date:
            self._problems = {key: problem for shard in self.shards for key, problem in shard.problems()}
        else:
            self._read_slots()

    def close(self) -> None:
        """Close all shards."""
        for shard in self.shards:
            shard.database.close()
        self.shards = []
        self.slots = {}
        self._problems = {}
        self._duplicates = []
        self._is_up_to_date = False

    @contextmanager
    def unchanging(self) -> Iterator[None]:
        """Keep other commands from changing a shard once the block has read it, so that the block's queries agree.

        Otherwise a deleted conversation's id could go to another, whose text would then be shown under the wrong title.
        """
        try:
            for shard in self.shards:
                shard.database.execute("BEGIN")
            yield
        finally:
            for shard in self.shards:
                shard.database.rollback()

    def live_keys(self, shard: Shard) -> Container[bytes]:
        """Return the keys whose text in `shard` counts. It does not if it is outdated, or if its store has lost it."""
        found = self.catalog.found
        if self._is_up_to_date:
            return found
        return {key for key, slot in self.slots.items() if slot.shard is shard and key in found}

    def pending(self) -> list[bytes]:
        """Return the keys of the conversations that are new or have changed since they were indexed."""
        if self._is_up_to_date:
            return []
        keys = []
        for key, found in self.catalog.found.items():
            slot = self.slots.get(key)
            if slot is None or slot.stamp != found.ref.stamp:
                keys.append(key)
        return keys

    def failures(self) -> list[Failure]:
        """Return a failure for each conversation that could not be read to its end."""
        problems = self._problems or {key: slot.problem for key, slot in self.slots.items() if slot.problem}
        failures = []
        for key, problem in problems.items():
            if key in self.catalog.found:
                ref = self.catalog.found[key].ref
                failures.append(Failure(tool=ref.tool, id=ref.id, code="unreadable", message=problem))
        return failures

    def refresh(self, progress: Progress | None, rebuild: bool = False) -> None:
        """Open the index and bring it up to date.

        A damaged index is rebuilt. If the index cannot be written, the changes are indexed in memory.
        """
        if rebuild or not self.opens_up_to_date():
            self.recover(rebuild, progress)

    def recover(self, rebuild: bool, progress: Progress | None = None) -> None:
        """Wait for any command that is writing the index, and then open the index again and bring it up to date."""
        self.close()
        try:
            self._update(progress, rebuild)
        except (OSError, sqlite3.Error):
            self._update_in_memory(progress, use_files=not rebuild)

    def opens_up_to_date(self) -> bool:
        """Open the index without its lock, and say whether it can answer as it is.

        An error proves nothing here, because another command may be writing or replacing the files.
        """
        try:
            self.open(database.BRIEF_SECONDS)
        except (OSError, sqlite3.Error):
            return False
        return not (self.pending() or self._gone() or self._duplicates)

    def _update(self, progress: Progress | None, rebuild: bool) -> None:
        """Update the files on disk, under the index's lock."""
        from segue.core.locks import locked

        def report_waiting() -> None:
            if progress:
                progress(0, 1)

        busy = SegueError("busy", "Another command is still building the index.", "Try again when it has finished.")
        with (
            locked(database.queue_lock(), LOCK_SECONDS, busy, report_waiting),
            locked(database.writer_lock(), LOCK_SECONDS, busy, report_waiting),
        ):
            self.update_under_lock(progress, rebuild)

    def update_under_lock(self, progress: Progress | None, rebuild: bool = False) -> None:
        """Update the files on disk, and rebuild them if they are damaged. The caller holds the writer's lock."""
        # A new file never takes an old file's name. A search that still has the old file open would take the
        # new file's journal for its own.
        self._next_number = max(map(_number_of, shard_paths()), default=-1) + 1
        if not rebuild:
            try:
                self._update_files(progress)
                return
            except sqlite3.Error as error:
                if not database.is_damage(error):
                    raise
        self.close()
        database.discard("text-*")
        self._update_files(progress)

    def _update_files(self, progress: Progress | None) -> None:
        self.open()  # again, since another command may have done the work meanwhile
        if self._is_up_to_date:
            return
        gone = self._gone()
        if gone:
            self.catalog.forget(gone)
        for slot in [*self._duplicates, *(self.slots[key] for key in gone)]:
            slot.shard.forget(slot.id)
        for shard in self.shards:
            shard.commit()
        self._index_pending(progress)

    def _index_pending(self, progress: Progress | None) -> None:
        """Share a large job among worker processes, and do whatever is left in this process."""
        from segue.history.index import building
        from segue.history.index.indexer import Indexer

        done = _step_counter(progress, total=len(self.pending()))
        workers = building.shard_count(self._jobs(self.pending()))
        if workers > 1:
            shares = self._shares(workers)
            if len(shares) > 1:
                building.run_workers({shard.path: jobs for shard, jobs in shares.items() if shard.path}, done)
                self._read_slots()
        for shard, jobs in self._shares(1).items():
            Indexer(shard).run(jobs, done)
        self._read_slots()

    def _update_in_memory(self, progress: Progress | None, use_files: bool) -> None:
        """Index the changes into a shard in memory. With `use_files`, the shards on disk supply the rest."""
        from segue.history.index.indexer import Indexer

        self.close()
        if use_files:
            try:
                self.open(database.BRIEF_SECONDS)
            except (OSError, sqlite3.Error):
                self.close()
        if self._is_up_to_date:
            return
        jobs = self._jobs(self.pending())
        in_memory = Shard(path=None)
        self.shards.append(in_memory)  # last, so that its slots replace stale slots
        Indexer(in_memory).run(jobs, _step_counter(progress, total=len(jobs)))
        self._read_slots()

    def _jobs(self, keys: list[bytes]) -> "list[Job]":
        from segue.history.index.indexer import Job

        jobs = []
        for row in self.catalog.rows_of(keys):
            tool, ref = self.catalog.found[row.key]
            jobs.append(Job(key=row.key, store=tool.name, ref=ref, title=row.title))
        return jobs

    def _shares(self, shard_count: int) -> "dict[Shard, list[Job]]":
        """Assign the pending jobs to shards. A conversation stays in its shard, and new conversations are spread."""
        from segue.history.index.building import share

        jobs = self._jobs(self.pending())
        while jobs and len(self.shards) < shard_count:
            self.shards.append(Shard(database.folder() / f"text-{self._next_number}.db"))
            self._next_number += 1

        new_jobs = [job for job in jobs if job.key not in self.slots]
        shares = dict(zip(self.shards, share(new_jobs, shard_count), strict=False))
        for job in jobs:
            if slot := self.slots.get(job.key):
                shares.setdefault(slot.shard, []).append(job)
        return {shard: assigned for shard, assigned in shares.items() if assigned}

    def _gone(self) -> list[bytes]:
        """Return the keys of the conversations that have been deleted from their stores."""
        missing = self.slots.keys() - self.catalog.found.keys()
        return [key for key in missing if self.catalog.is_gone(key)]

    def _read_slots(self) -> None:
        """Read every shard's slots. Of a conversation that is in two shards, the later shard's slot counts.

        That happens when a killed command's worker commits a conversation which the next command has given to another.
        """
        slots: dict[bytes, Slot] = {}
        duplicates = []
        for shard in self.shards:
            shard_slots = self._slots_in(shard)
            duplicates += [slots[key] for key in slots.keys() & shard_slots.keys()]
            slots.update(shard_slots)
        self.slots = slots
        self._duplicates = duplicates

    def _slots_in(self, shard: Shard, hold: bool = False) -> dict[bytes, Slot]:
        """Return a shard's slots by key. With `hold`, nobody can change the shard until it is closed."""
        if hold:
            shard.database.execute("BEGIN")
        slots = {}
        for key, conversation_id, stamp, problem in shard.stamps():
            slots[key] = Slot(shard, conversation_id, stamp, problem)
        return slots


def shard_paths() -> list[Path]:
    """Return the paths of the shards that are on disk."""
    return sorted(database.folder().glob("text-*.db"))


def _number_of(shard_path: Path) -> int:
    digits = shard_path.stem.removeprefix("text-")
    return int(digits) if digits.isdecimal() else 0


def _step_counter(progress: Progress | None, total: int) -> Callable[[], None]:
    """Return a function that reports one more conversation as done."""
    done = 0

    def step() -> None:
        nonlocal done
        done = min(done + 1, total)  # a job that a worker failed at may be counted twice
        if progress:
            progress(done, total)

    return step
