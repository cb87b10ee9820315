"""Locks between processes. The operating system frees a lock when its holder dies."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from segue.core.errors import SegueError
from segue.core.file_lock import try_lock
from segue.core.files import PRIVATE_FILE, make_private_dirs

POLL_SECONDS = 0.01
QUIET_SECONDS = 2  # a longer wait is announced


@contextmanager
def locked(path: Path, seconds: float, busy: SegueError, waiting: Callable[[], object] | None = None) -> Iterator[int]:
    """Hold the lock at `path`, and yield its file descriptor.

    Raises `busy` after waiting `seconds` for the lock. `waiting` is called again and again during the wait.
    A long wait is announced once, with the message of `busy`.
    """
    make_private_dirs(path.parent)
    no_follow = getattr(os, "O_NOFOLLOW", 0)  # Windows lacks it
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT | no_follow, PRIVATE_FILE)
    try:
        wait_for(lambda: try_lock(descriptor), seconds, busy, waiting)
        yield descriptor
    finally:
        os.close(descriptor)


def wait_for(
    attempt: Callable[[], bool], seconds: float, busy: SegueError, waiting: Callable[[], object] | None = None
) -> None:
    """Repeat `attempt` until it succeeds. The other arguments are as for `locked`."""
    started = time.monotonic()
    is_announced = False
    while not attempt():
        waited = time.monotonic() - started
        if waited > seconds:
            raise busy
        if waited > QUIET_SECONDS and not is_announced:
            announce_wait(busy.message)
            is_announced = True
        if waiting:
            waiting()
        time.sleep(POLL_SECONDS)


def announce_wait(reason: str) -> None:
    """Say what Segue is waiting for. This goes to stderr, unless the program that uses Segue has set up logging."""
    import logging

    from segue.core.terminal import one_line

    logging.getLogger("segue").warning("Waiting: %s", one_line(reason))
