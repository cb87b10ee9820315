"""Read conversations into one shard. Run as a module, this is a worker that takes its jobs on standard input."""

import gc
import os
import pickle
import sys
import zlib
from collections.abc import Callable, Iterable
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import zstandard

from segue.core.errors import SegueError
from segue.history import reading as readings
from segue.history.index import seals
from segue.history.index.passages import Cut, may_be_cut, passages
from segue.history.index.shard import PASSAGE_BITS, SEPARATOR, Indexed, Passage, Shard
from segue.history.stores import Found, every_tool
from segue.tools.reader import Reading, StartOver
from segue.tools.store import Ref

UNCOMMITTED = 80 * 1024 * 1024  # bytes of text among all workers. An interrupted build resumes at the last commit
COMPRESSION_LEVEL = 3
SEALED_SUFFIXES = (".jsonl", ".jsonl.zst")  # a database that many conversations share is not worth sealing
LENGTH_BITS = 28  # a passage's checksum is a CRC followed by its length

_Fingerprint = tuple[str, int, int]  # a passage's field, the number of its first message, and its checksum


class Job(NamedTuple):
    """One conversation to index. `store` is the name of the tool that can read it."""

    key: bytes
    store: str
    ref: Ref
    title: str


class Indexer:
    """Writes conversations into a shard. `workers` is how many indexers share the memory for uncommitted text."""

    def __init__(self, shard: Shard, workers: int = 2) -> None:
        self.shard = shard
        self.commit_every = UNCOMMITTED // workers
        self.tools = {tool.name: tool for tool in every_tool()}
        self.compress = zstandard.ZstdCompressor(level=COMPRESSION_LEVEL).compress
        self.uncommitted = 0

    def run(self, jobs: Iterable[Job], done: Callable[[], object]) -> None:
        """Index each job, and call `done` after each."""
        with self.shard.database:
            for job in jobs:
                before = _resealed(job.ref, self.shard.indexed(job.key))
                try:
                    self._index(job, before)
                except StartOver:  # the reader cannot resume at the saved position
                    self._index(job, before._replace(position=None, resume_at=0))
                if self.uncommitted >= self.commit_every:
                    self.shard.commit()
                    self.uncommitted = 0
                done()
            self.shard.commit()

    def _index(self, job: Job, indexed: Indexed) -> None:
        """Read a conversation from its saved position, and replace its passages from there on.

        Passages that have not changed are left alone, so even a reader that always starts over costs little.
        """
        stored = self.shard.passages(indexed.id)
        last_id = max((passage_id for passage_id, *_ in stored), default=indexed.id << PASSAGE_BITS)
        outdated: dict[_Fingerprint, list[int]] = {}  # the ids to remove, unless the same passage is read again
        for passage_id, field, first_message, checksum in stored:
            if field == "title" or first_message >= indexed.resume_at:
                outdated.setdefault((field, first_message, checksum), []).append(passage_id)

        surviving: set[int] = set()

        def keep(passage: Passage) -> None:
            nonlocal last_id
            data = SEPARATOR.join(passage.texts).encode(errors="replace")
            checksum = _checksum(passage, data)
            identical = outdated.get((passage.field, passage.numbers[0], checksum))
            if identical:
                identical.pop()
                return
            if stored:
                surviving.update(map(hash, data.decode().split(SEPARATOR)))
            last_id += 1
            self.shard.add(last_id, passage, checksum, self.compress(data))
            self.uncommitted += len(data)

        reading = Reading(indexed.position)
        stream = readings.messages(Found(self.tools[job.store], job.ref), reading)
        indexed = indexed._replace(stamp=job.ref.stamp, problem=None)
        try:
            for passage_or_cut in passages(stream, reading, indexed.resume_at):
                if isinstance(passage_or_cut, Cut):
                    indexed = indexed._replace(position=passage_or_cut.position, resume_at=passage_or_cut.number)
                else:
                    keep(passage_or_cut)
            keep(Passage(field="title", numbers=[0], texts=[job.title]))
        except SegueError as error:
            indexed = indexed._replace(position=None, resume_at=0, problem=error.message)
            if readings.may_pass(error):  # keep what is there, and try again next time
                indexed = indexed._replace(stamp=None)
                outdated.clear()

        for passage_id in sorted(chain.from_iterable(outdated.values())):
            self.shard.remove(passage_id, surviving)
        self.shard.note(indexed)


def work(path: Path, workers: int, jobs: list[tuple[bytes, str, Ref, str]]) -> None:
    """Index jobs into the shard at `path`, writing one byte to standard output for each finished job.

    If the parent process has gone, that write fails and the worker ends.
    """

    def report_done() -> None:
        os.write(sys.stdout.fileno(), b".")

    gc.disable()  # nothing here makes cycles, and collecting would cost a tenth of the time
    Indexer(Shard(path), workers).run(map(Job._make, jobs), report_done)


def _resealed(ref: Ref, indexed: Indexed) -> Indexed:
    """Seal a file before it is read. The saved position is dropped unless the file was only appended to."""
    is_intact, seal = False, None
    if indexed.position or (may_be_cut(ref.size) and ref.path.endswith(SEALED_SUFFIXES)):
        is_intact, seal = seals.check(ref.path, indexed.seal)
    if is_intact:
        return indexed._replace(seal=seal)
    return indexed._replace(position=None, resume_at=0, seal=seal)


def _checksum(passage: Passage, data: bytes) -> int:
    """Return a number that changes when a passage's text or message numbers change."""
    crc = zlib.crc32(data)
    crc = zlib.crc32(str(passage.numbers).encode(), crc)
    return crc << LENGTH_BITS | len(data)


if __name__ == "__main__":
    work(*pickle.load(sys.stdin.buffer))
