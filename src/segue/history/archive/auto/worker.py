"""The background process that pushes to the archive. Only one works at a time, and it ends when nothing is left."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from segue.core.errors import SegueError
from segue.core.locks import locked
from segue.core.paths import state_dir
from segue.history.archive.auto.trigger import requested_at

SETTLE_SECONDS = 1  # a tool may write its last records after its hook has run
POLL_SECONDS = 1
RETRY_SECONDS = (30, 120, 480, 1200)
MAY_PASS = ("push_failed", "busy")


def work() -> None:
    """Push until no new request has come. While the remote cannot be reached, try again after ever longer waits."""
    delays = list(RETRY_SECONDS)
    while True:
        try:
            with only_pusher(wait_seconds=0):
                time.sleep(SETTLE_SECONDS)
                request = requested_at()
                needs_retry = request is not None and _push_needs_retry()
        except SegueError:  # another worker holds the lock, and will see the request when it has finished
            return

        if requested_at() != request:  # checked once the lock is free, so that no request falls in between
            continue
        if not (needs_retry and delays) or _is_replaced_within(delays.pop(0), request):
            return


@contextmanager
def only_pusher(wait_seconds: float) -> Iterator[None]:
    """Keep other automatic pushes away. Raises `busy` after waiting `wait_seconds`."""
    busy = SegueError("busy", "An automatic push is already running.", "Run segue archive auto to see how it went.")
    with locked(state_dir() / "locks" / "archive-auto.lock", wait_seconds, busy):
        yield


def _push_needs_retry() -> bool:
    """Push once, and say whether the push failed in a way that may pass."""
    # Imported here, so that a worker which finds the lock taken costs little.
    from segue.history.archive.auto.attempt import attempt
    from segue.history.archive.setup import current

    try:
        attempt(current())
    except SegueError as error:  # recorded for `status` and `doctor`
        return error.code in MAY_PASS
    return False


def _is_replaced_within(seconds: float, request: float | None) -> bool:
    """Wait for `seconds`. Return True early if a new request has started a new worker, or archiving is turned off."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        time.sleep(POLL_SECONDS)
        if requested_at() != request:
            return True
    return False


if __name__ == "__main__":
    work()
