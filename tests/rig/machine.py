"""What the rig needs of the machine: installed programs, no network, and no process left behind."""

import os
import signal
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PATIENCE = 90  # seconds; only a hung program comes near it


def bin_folder(name: str) -> Path:
    """Where scripts/install-clis puts the one program of `name`."""
    return ROOT / ".clis" / name / "bin"


def why_unable(name: str) -> str | None:
    """Why the real CLI `name` may not run here, if it may not."""
    if not any(program.exists() for program in bin_folder(name).glob("*")):
        return f"{name} is not installed: run scripts/install-clis"
    if [interface for _, interface in socket.if_nameindex()] != ["lo"]:
        return f"{name} runs only where loopback is the whole network: use scripts/sandbox"
    return None


def wait_until(condition: Callable[[], object], complaint: Callable[[], str], timeout: float = PATIENCE) -> None:
    __tracebackhide__ = True
    deadline = time.monotonic() + timeout
    while not condition():
        if time.monotonic() > deadline:
            raise AssertionError(complaint())
        time.sleep(0.05)


def end_processes(home: Path) -> None:
    """Kill whatever was started in the throwaway `home`. Daemons leave their parent, but keep its environment."""

    def none_left():
        found = _processes_in(home)
        for pid in found:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        return not found

    wait_until(none_left, lambda: f"processes {_processes_in(home)} will not end")


def commands_in(home: Path) -> list[list[str]]:
    """The words of each command that is running in the throwaway `home`."""
    found = []
    for pid in _processes_in(home):
        with suppress(OSError):
            found.append(os.fsdecode(Path(f"/proc/{pid}/cmdline").read_bytes()).split("\0"))
    return found


def _processes_in(home):
    found = []
    for environ in Path("/proc").glob("[0-9]*/environ"):
        with suppress(OSError):
            if os.fsencode(f"HOME={home}") in environ.read_bytes().split(b"\0"):
                found.append(int(environ.parent.name))
    return sorted(set(found) - {os.getpid()})  # oldest first, so that no parent lives to see its child die
