"""Recognise a process later, though its id may by then belong to another.

A process is recorded as `PID@START@PLACE`: its id, when it started, and a checksum of where that id is valid.

Hooks use this module, and psutil is slow to import. So on Linux it reads /proc itself.
"""

import os
import sys
import zlib
from pathlib import Path
from typing import NamedTuple

from segue.core.system import is_linux, is_windows

SHELLS = ("sh", "bash", "dash", "zsh", "fish", "env", "cmd", "powershell", "pwsh")
WINDOWS_LAUNCHERS = ("segue", "python")  # there, each of these starts the real Python as a child
MAX_ANCESTORS = 20  # on Windows a parent's id may have been reused, so the parents can form a circle


class _Process(NamedTuple):
    name: str
    parent: int
    started: str


def starter() -> str | None:
    """Return the record of the program that started this process, looking past any shell between the two."""
    go_betweens = (*SHELLS, *WINDOWS_LAUNCHERS) if is_windows() else SHELLS
    pid = os.getppid()
    for _ in range(MAX_ANCESTORS):
        process = _look_up_if_allowed(pid)
        if process is None or process.name not in go_betweens or process.parent <= 1:
            return known_as(pid)
        pid = process.parent
    return None


def known_as(pid: int) -> str | None:
    """Return the record by which a running process can be recognised later.

    Returns None if the process has ended, or may not be looked at.
    """
    process = _look_up_if_allowed(pid)
    if process is None:
        return None
    return f"{pid}@{process.started}@{_place()}"


def is_running(process: str | None) -> bool:
    """Say whether the recorded process can be seen running."""
    return _still_runs(process) is True


def is_gone(process: str | None) -> bool:
    """Say whether the recorded process is known to have ended.

    This is not the opposite of `is_running`: from another machine or a sandbox, a process cannot be seen at all.
    """
    return _still_runs(process) is False


def is_alive(pid: int) -> bool:
    """Say whether any process has this id, even another user's process."""
    if pid <= 0:
        return False
    try:
        if is_windows():  # there, the probing signal 0 means Ctrl-C
            import psutil

            return psutil.pid_exists(pid)
        os.kill(pid, 0)
    except PermissionError:
        return True
    except (OSError, OverflowError):
        return False
    return True


def _still_runs(record: str | None) -> bool | None:
    """Say whether the recorded process runs. Returns None if that cannot be known from here."""
    pid, _, rest = (record or "").partition("@")
    started, _, place = rest.partition("@")
    if not pid.isdecimal() or place != str(_place()):
        return None
    try:
        process = _look_up(int(pid))
    except PermissionError:
        return None
    if process is None:
        return False
    is_date_from_ps = " " in started  # Segue 0.1.0 recorded these on macOS, in an unknown locale and time zone
    return is_date_from_ps or process.started == started


def _place() -> int:
    """Return a number that is equal wherever process ids mean the same, without naming the machine."""
    if sys.platform == "win32":
        import socket

        host = socket.gethostname()
    else:
        host = os.uname().nodename
    namespace_file = "/proc/self/ns/pid"
    namespace = os.stat(namespace_file).st_ino if os.path.exists(namespace_file) else 0
    return zlib.crc32(f"{host} {namespace}".encode())


def _look_up(pid: int) -> _Process | None:
    """Describe a process, or return None if it has ended. Raises PermissionError if a sandbox refuses to say."""
    try:
        return _read_proc(pid) if is_linux() else _ask_psutil(pid)
    except PermissionError:
        raise
    except (OSError, ValueError, OverflowError):
        return None


def _look_up_if_allowed(pid: int) -> _Process | None:
    try:
        return _look_up(pid)
    except PermissionError:
        return None


def _read_proc(pid: int) -> _Process | None:
    # The line is "PID (NAME) STATE PARENT ...", and the name may itself hold brackets and spaces.
    line = Path(f"/proc/{pid}/stat").read_text(errors="replace")
    name, _, after_name = line.partition("(")[2].rpartition(")")
    fields = after_name.split()
    if fields[0] == "Z":  # ended, but not yet collected by its parent
        return None
    return _Process(name=name, parent=int(fields[1]), started=fields[19])


def _ask_psutil(pid: int) -> _Process | None:
    import psutil

    from segue.core.process_tree import name_of

    try:
        process = psutil.Process(pid)
        if not is_windows() and process.status() == psutil.STATUS_ZOMBIE:
            return None
        return _Process(name=name_of(process), parent=process.ppid(), started=f"{process.create_time():.2f}")
    except psutil.NoSuchProcess:
        return None
    except (psutil.Error, OSError) as error:
        raise PermissionError(f"process {pid} cannot be looked at") from error
