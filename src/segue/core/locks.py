"""Locks between processes. The operating system frees a lock when its holder dies."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from segue.core.errors import SegueError
from segue.core.files import PRIVATE_FILE, make_private_dirs

POLL_SECONDS = 0.01


@contextmanager
def locked(path: Path, seconds: float, busy: SegueError, waiting: Callable[[], object] | None = None) -> Iterator[int]:
    """Hold the lock at `path`, and yield its file descriptor.

    Raises `busy` after waiting `seconds` for the lock. `waiting` is called again and again during the wait.
    """
    make_private_dirs(path.parent)
    no_follow = getattr(os, "O_NOFOLLOW", 0)  # Windows lacks it
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT | no_follow, PRIVATE_FILE)
    try:
        deadline = time.monotonic() + seconds
        while not try_lock(descriptor):
            if time.monotonic() > deadline:
                raise busy
            if waiting:
                waiting()
            time.sleep(POLL_SECONDS)
        yield descriptor
    finally:
        os.close(descriptor)


def try_lock(descriptor: int) -> bool:
    """Lock an open file if nobody else has, and say whether that worked.

    This makes the system call itself, since importing a locking library takes longer than a hook may.
    """
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True
