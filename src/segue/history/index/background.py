"""Finish the index in one detached, low-priority process. Run as a module, this is that process.

It holds the index's lock, and exits when it is done. It gives way to any command that is waiting for the index,
because on a busy machine a process with low priority could keep that command waiting for minutes.
"""

import os
import sys
import time
from contextlib import closing, suppress
from typing import TYPE_CHECKING

from segue.core import locks
from segue.core.errors import SegueError
from segue.core.file_lock import is_held
from segue.core.files import private_file
from segue.history.index import database

if TYPE_CHECKING:
    from subprocess import Popen

LOCK_SECONDS = 0.5  # longer than `is_running` holds the lock
WATCH_SECONDS = 0.05


def can_write() -> bool:
    """Say whether this process may write the index. In an agent's sandbox it may not."""
    try:
        private_file(database.writer_lock()).open("ab").close()
    except OSError:
        return False
    return True


def is_running() -> bool:
    """Say whether any process is writing the index."""
    return is_held(database.writer_lock())


def start() -> "Popen[bytes] | None":
    """Start the indexer, or return None if the index is already being written. Raises `OSError` if it cannot start."""
    from segue.core.background import start_detached

    if is_running():
        return None
    return start_detached("segue.history.index.background")


def keep_warm() -> None:
    """Start the indexer if there is an index. Somebody who never searches gets no index, and so no copy of any text."""
    if any(database.folder().glob("text-*.db")):
        with suppress(OSError):
            start()


def _index_everything() -> None:
    """Bring the index up to date, unless another process is writing it."""
    import threading

    busy = SegueError("busy", "Another command is building the index.", "Leave the work to that command.")
    with locks.locked(database.writer_lock(), LOCK_SECONDS, busy) as lock:
        threading.Thread(target=_end_when_unwanted, args=(os.dup(lock),), daemon=True).start()
        from segue.history.index.catalog import Catalog
        from segue.history.index.fulltext import FullText
        from segue.history.stores import every_tool

        with closing(FullText(Catalog(every_tool()))) as index:
            index.update_under_lock(progress=None)


def _end_when_unwanted(lock: int) -> None:
    """End this process and its workers once a command waits for the index, or the index has been deleted.

    They end at once, since finishing even one conversation may take long at low priority. SQLite undoes the rest.
    """
    import signal

    while os.fstat(lock).st_nlink > 0 and not is_held(database.queue_lock()):
        time.sleep(WATCH_SECONDS)
    if sys.platform != "win32" and os.getpgrp() == os.getpid():
        os.killpg(os.getpid(), signal.SIGKILL)
    os._exit(0)  # a worker ends when it next reports to this process


if __name__ == "__main__":
    _index_everything()  # nobody reads its errors, but the next command that waits for the index meets them itself
