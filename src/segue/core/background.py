"""Start work that goes on after the command that asked for it has exited."""

import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

LOWEST_PRIORITY = 19  # as a nice value


def start_detached(
    module: str, *arguments: str, cwd: str | Path | None = None, low_priority: bool = True
) -> "subprocess.Popen[bytes]":
    """Run a Python module in a detached process. Raises `OSError` if it cannot be started.

    The process has no terminal, so Ctrl-C and a closed window do not stop it. It shares no pipe with this process,
    because an agent waits for as long as anyone holds a command's output open.
    Turn `low_priority` off for work that holds a lock which commands wait for, since a busy machine would starve it.
    """
    command = [sys.executable, "-P", "-m", module, *arguments]
    null = subprocess.DEVNULL
    if sys.platform == "win32":
        # Not DETACHED_PROCESS, under which each program that the process starts would open a console window.
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
        if low_priority:
            flags |= subprocess.IDLE_PRIORITY_CLASS
        process = subprocess.Popen(command, cwd=cwd, stdin=null, stdout=null, stderr=null, creationflags=flags)
    else:
        process = subprocess.Popen(command, cwd=cwd, stdin=null, stdout=null, stderr=null, start_new_session=True)
        if low_priority:
            _lower_priority(process.pid)
    _collect_when_ended(process)
    return process


def _lower_priority(pid: int) -> None:
    """Give a new session's process the lowest priority. Where that is refused, it keeps the usual priority."""
    if sys.platform != "win32":
        with suppress(OSError):
            os.setpriority(os.PRIO_PROCESS, pid, LOWEST_PRIORITY)
    if sys.platform == "linux":
        # Linux may share the cores equally among sessions. A nice value then counts only within its own session.
        with suppress(OSError):
            Path(f"/proc/{pid}/autogroup").write_text(str(LOWEST_PRIORITY))


def _collect_when_ended(process: "subprocess.Popen[bytes]") -> None:
    """Wait for the process in a thread, so that a long-lived caller such as the MCP server keeps no zombie."""
    import threading

    threading.Thread(target=process.wait, daemon=True).start()
