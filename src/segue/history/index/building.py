"""Share out the conversations that need indexing, over all cores if there are enough of them."""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

from segue.history.index import indexer
from segue.history.index.indexer import Job
from segue.tools.store import Ref

WORTH_A_WORKER = 16 * 1024 * 1024  # bytes of conversations that justify starting one more process
USUAL_SIZE = 200_000  # assumed for a store that does not report sizes
MAX_WORKERS = 8  # each worker takes memory, and leaves a file that every search must open


def size_of(ref: Ref) -> int:
    """Return a conversation's size in bytes, or a guess if its store does not tell."""
    return ref.size or USUAL_SIZE


def shard_count(jobs: list[Job]) -> int:
    """Return how many workers, each with its own shard, these jobs are worth."""
    worthwhile = sum(_size(job) for job in jobs) // WORTH_A_WORKER
    return max(min(_core_count(), MAX_WORKERS, worthwhile), 1)


def share(jobs: list[Job], count: int) -> list[list[Job]]:
    """Divide jobs into `count` shares of about equal size. Each job, largest first, goes to the lightest share."""
    shares: list[list[Job]] = [[] for _ in range(count)]
    loads = [0] * count
    for job in sorted(jobs, key=_size, reverse=True):
        lightest = loads.index(min(loads))
        shares[lightest].append(job)
        loads[lightest] += _size(job)
    return shares


def run_workers(shares: dict[Path, list[Job]], done: Callable[[], object]) -> None:
    """Index each share into its shard in a process of its own, and call `done` after each job.

    The processes are started as plain commands, because forking is unsafe with threads and multiprocessing's spawn
    runs the caller's script again. A worker that fails reports nothing. Its jobs stay pending, so the caller meets
    the same error in its own process.
    """
    command = [sys.executable, "-P", "-m", indexer.__name__]
    read_end, write_end = os.pipe()
    with ExitStack() as workers, open(read_end, "rb", buffering=0) as reader:
        with open(write_end, "wb") as writer:
            for path, jobs in shares.items():
                worker = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=writer, stderr=subprocess.DEVNULL)
                workers.enter_context(worker)
                workers.callback(worker.kill)
                arguments = (path, len(shares), [tuple(job) for job in jobs])  # for `indexer.work`
                assert worker.stdin
                with suppress(BrokenPipeError), worker.stdin:
                    pickle.dump(arguments, worker.stdin)
        # Each byte is a finished job. The pipe ends when the last worker has exited.
        while reader.read(1):
            done()


def _core_count() -> int:
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _size(job: Job) -> int:
    return size_of(job.ref)
