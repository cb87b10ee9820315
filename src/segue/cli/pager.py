"""Show long output in the user's pager."""

import os
import shlex
import signal
import subprocess
import sys
from collections.abc import Iterable
from contextlib import suppress

from segue.core.system import is_windows, startable

DEFAULT_PAGER = "less"
# Used unless the user has set them. F: quit if the text fits on one screen. X: leave the text on the screen.
LESS_DEFAULTS = {"LESS": "FX", "LESSCHARSET": "utf-8"}


def page(texts: Iterable[str]) -> None:
    """Send texts to the pager as they come, and wait until the person leaves it. Without a pager, print them."""
    pager = _start_pager()
    if not (pager and pager.stdin):
        sys.stdout.writelines(texts)
        return
    # Ctrl+C is for the pager, where it cancels a search. It must not cut the text short.
    usual_handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        for text in texts:
            try:
                pager.stdin.write(text)
            except OSError:  # the person has left the pager. On Windows, that is no BrokenPipeError
                break
    finally:
        with suppress(OSError):
            pager.stdin.close()
        pager.wait()
        signal.signal(signal.SIGINT, usual_handler)


def _start_pager() -> "subprocess.Popen[str] | None":
    """Start the program that PAGER names. Returns None if PAGER is empty, or if the program cannot start."""
    if os.environ.get("TERM") == "dumb" or not sys.stdin.isatty():
        return None
    try:
        command = _words_of(os.environ.get("PAGER", DEFAULT_PAGER))
        if not command:
            return None
        environment = LESS_DEFAULTS | dict(os.environ)
        return subprocess.Popen(
            startable(command), stdin=subprocess.PIPE, env=environment, encoding="utf-8", errors="replace"
        )
    except (OSError, ValueError):
        return None


def _words_of(command_line: str) -> list[str]:
    if is_windows():  # where a backslash is part of a path
        command_line = command_line.replace("\\", "\\\\")
    return shlex.split(command_line)
