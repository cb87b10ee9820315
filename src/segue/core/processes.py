"""Recognise a process later, though its id may by then belong to another.

A process is recorded as `PID@START@PLACE`: its id, when it started, and a checksum of where that id is valid.
"""

import os
import sys
import zlib
from pathlib import Path
from typing import NamedTuple

SHELLS = ("sh", "bash", "dash", "zsh", "fish", "env")


class _Process(NamedTuple):
    name: str
    parent: int
    started: str


def starter() -> str | None:
    """Return the record of the program that started this process, looking past any shell between the two."""
    pid = os.getppid()
    while True:
        process = _look_up(pid)
        if process is None or process.name not in SHELLS or process.parent <= 1:
            return known_as(pid)
        pid = process.parent


def known_as(pid: int) -> str | None:
    """Return the record by which a running process can be recognised later, or None if it has ended."""
    process = _look_up(pid)
    if process is None:
        return None
    return f"{pid}@{process.started}@{_place()}"


def is_running(process: str | None) -> bool:
    """Say whether the recorded process can be seen running."""
    pid = (process or "").partition("@")[0]
    return pid.isdecimal() and known_as(int(pid)) == process


def is_gone(process: str | None) -> bool:
    """Say whether the recorded process is known to have ended.

    This is not the opposite of `is_running`: from another machine or a sandbox, a process cannot be seen at all.
    """
    if process is None or not process.endswith(f"@{_place()}"):
        return False
    return not is_running(process)


def _place() -> int:
    """Return a number that is equal wherever process ids mean the same, without naming the machine."""
    host = os.uname().nodename if sys.platform != "win32" else ""
    namespace_file = "/proc/self/ns/pid"
    namespace = os.stat(namespace_file).st_ino if os.path.exists(namespace_file) else 0
    return zlib.crc32(f"{host} {namespace}".encode())


def _look_up(pid: int) -> _Process | None:
    """Describe a running process. Returns None if it has ended."""
    try:
        return _read_proc(pid) if sys.platform == "linux" else _ask_ps(pid)
    except (OSError, ValueError):
        return None


def _read_proc(pid: int) -> _Process | None:
    # The line is "PID (NAME) STATE PARENT ...", and the name may itself hold brackets and spaces.
    line = Path(f"/proc/{pid}/stat").read_text(errors="replace")
    name, _, after_name = line.partition("(")[2].rpartition(")")
    fields = after_name.split()
    if fields[0] == "Z":  # ended, but not yet collected by its parent
        return None
    return _Process(name=name, parent=int(fields[1]), started=fields[19])


def _ask_ps(pid: int) -> _Process:
    import subprocess

    command = ["ps", "-o", "ppid=,lstart=,comm=", "-p", str(pid)]
    output = subprocess.run(command, capture_output=True, text=True).stdout
    parent, *start_time, program = output.split(maxsplit=6)
    name = os.path.basename(program.strip()).lstrip("-")  # a login shell's name begins with a dash
    return _Process(name=name, parent=int(parent), started=" ".join(start_time))
