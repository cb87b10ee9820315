"""Keep a closed, full or abandoned standard stream from ending a command in a traceback."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def guarded_streams() -> Iterator[None]:
    """Stand in for the streams that were closed at the start, and drop output that cannot be written at the end."""
    _replace_closed_streams()
    try:
        yield
    finally:
        _drop_stuck_output()


def _replace_closed_streams() -> None:
    """Python sets a closed stream to None, as after `segue list >&-`."""
    if not sys.stdin:
        sys.stdin = open(os.devnull, encoding="utf-8")  # noqa: SIM115
    if not sys.stdout:
        # A pipe that nobody reads, because writing must fail: otherwise mail would count as delivered.
        read_end, write_end = os.pipe()
        os.dup2(write_end, read_end)
        os.close(write_end)
        sys.stdout = open(read_end, "w", encoding="utf-8")  # noqa: SIM115
    if not sys.stderr:
        sys.stderr = open(os.devnull, "w", encoding="utf-8")  # noqa: SIM115


def _drop_stuck_output() -> None:
    """Python flushes both streams as it exits. If that fails, it complains and changes the exit status."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        except ValueError:  # the stream is closed, so Python will not flush it
            continue
