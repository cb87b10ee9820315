"""Wake the background worker. Hooks call this, so it imports almost nothing, and waits for nothing."""

import time
from pathlib import Path

from segue.core.paths import data_dir

WORKER = "segue.history.archive.auto.worker"
CATCH_UP_SECONDS = 600


def switch_file() -> Path:
    """Return the file that exists while automatic archiving is on. Its date is the time of the latest request."""
    return data_dir() / "auto-archive"


def requested_at() -> float | None:
    """Return when a push was last asked for, in Unix seconds. Returns None if automatic archiving is off."""
    try:
        return switch_file().stat().st_mtime
    except (FileNotFoundError, NotADirectoryError):
        return None


def is_on() -> bool:
    """Say whether automatic archiving is on."""
    return requested_at() is not None


def archive_soon(at_once: bool) -> None:
    """Start a push in the background, if automatic archiving is on. Unless `at_once`, skip it after a recent push."""
    last_request = requested_at()
    if last_request is None:
        return
    was_asked_lately = 0 <= time.time() - last_request < CATCH_UP_SECONDS
    if was_asked_lately and not at_once:
        return
    import os

    from segue.core.background import start_detached

    os.utime(switch_file())  # unlike `touch`, this cannot bring back a file that `auto off` has just removed
    start_detached(WORKER, cwd=data_dir(), low_priority=False)
