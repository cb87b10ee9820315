"""The log of what went wrong in hooks. It has the places in the code, never a payload."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from segue.core.errors import SegueError
from segue.core.paths import state_dir

MAX_SIZE = 1 << 20


def log_file() -> Path:
    """Return the path of the log."""
    return state_dir() / "hooks.log"


@contextmanager
def logged() -> Iterator[None]:
    """Log any exception in the block and carry on, since a failing hook must not stop the agent."""
    try:
        yield
    except Exception as error:
        with suppress(Exception):
            _log(error)


def _log(error: Exception) -> None:
    import traceback

    from segue.core.files import private_file
    from segue.core.terminal import one_line

    if isinstance(error, SegueError | OSError):
        problem = str(error)
    else:  # any other error's text may quote the payload
        frame = traceback.extract_tb(error.__traceback__)[-1]
        problem = f"{type(error).__name__} at {frame.filename}:{frame.lineno}"

    now = time.strftime("%Y-%m-%d %H:%M:%S")
    command = " ".join(sys.argv[1:4])
    path = private_file(log_file())
    mode = "a" if path.stat().st_size < MAX_SIZE else "w"  # a full log starts again
    with path.open(mode, encoding="utf-8", errors="replace") as file:
        print(one_line(f"{now} {command}: {problem}"), file=file)
