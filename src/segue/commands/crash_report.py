"""Turn an exception that Segue did not expect into a short error, and keep its traceback in a private log."""

import os
import sys
import time
import traceback
from pathlib import Path

from segue.conversation.secrets import Redactor
from segue.core.errors import SegueError, cause
from segue.core.files import write_atomically
from segue.core.paths import state_dir


def explain_failure(error: Exception) -> SegueError:
    """Return the error to show for any exception. An exception that points to a bug is also logged."""
    if isinstance(error, SegueError):
        return error
    if isinstance(error, OSError):
        return SegueError("os_error", cause(error), "Check the disk, permissions and folder.")

    # The exception's own text is left out, because it may quote a conversation.
    message = f"An unexpected error occurred ({type(error).__name__}). This is a bug in Segue."
    try:
        hint = f"The details are in {_write_log(error)}. Read that file before you attach it to a bug report."
    except Exception as log_error:  # such as in a sandbox, where the state folder is read-only
        hint = f"The details could not be saved ({type(log_error).__name__}). Check that the state folder is writable."
    return SegueError("internal_error", message, hint)


def _write_log(error: Exception) -> Path:
    """Replace the owner-only crash log with this traceback, redacted. It has no arguments and no local variables."""
    heading = f"{time.strftime('%Y-%m-%d %H:%M:%S')}, Python {sys.version.split()[0]} on {sys.platform}\n"
    report = heading + "".join(traceback.format_exception(error))
    redacted = Redactor(os.environ, personal=True).text(report)
    path = state_dir() / "crash.log"
    write_atomically(path, [redacted.encode(errors="replace")])
    return path
