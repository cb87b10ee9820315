"""Run a command so that none of its processes outlives Segue, even if Segue is killed.

Usage: keeper.py LIFELINE SIGNAL COMMAND...

LIFELINE is the descriptor of a pipe whose other end Segue holds. When the pipe closes, the command is sent SIGNAL, and
is killed if it has not exited soon after. Any lock that the keeper inherits stays held until the last process exits.

This script imports nothing from Segue, so that it starts fast.
"""

import ctypes
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress

GRACE_SECONDS = 5
WALK_SECONDS = 0.25

# Options of Linux's prctl(2)
PR_SET_PDEATHSIG = 1
PR_SET_CHILD_SUBREAPER = 36

# Exit statuses, as a shell gives them
CANNOT_START = 127
KILLED_BY_SIGNAL = 128


def keep(lifeline: int, stop_signal: int, command: list[str]) -> int:
    """Run the command, end every process that it leaves behind, and return its exit status."""
    _prctl(PR_SET_CHILD_SUBREAPER, 1)  # the command's orphans, such as daemons, become this process's children
    signal.signal(signal.SIGINT, signal.default_int_handler)  # if SIGINT were ignored, the command would inherit that
    os.set_inheritable(lifeline, False)
    try:
        # If the keeper itself is killed, the command is told to stop, and holds the inherited locks until it has.
        child = subprocess.Popen(
            command,
            process_group=0,
            close_fds=False,
            preexec_fn=lambda: _prctl(PR_SET_PDEATHSIG, stop_signal),
        )
    except OSError as error:
        print(f"{command[0]}: {error.strerror}", file=sys.stderr)
        return CANNOT_START

    stopping = threading.Event()
    kill_strays = _kill_orphans if sys.platform == "linux" else _follow_descendants()

    def signal_group(number: int) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, number)

    def watch_lifeline() -> None:
        os.read(lifeline, 1)  # nothing is ever written, so this returns when the pipe closes
        stopping.set()
        signal_group(stop_signal)
        time.sleep(GRACE_SECONDS)
        signal_group(signal.SIGKILL)

    threading.Thread(target=watch_lifeline, daemon=True).start()
    signal.signal(signal.SIGTERM, lambda *_: signal_group(stop_signal))
    status = child.wait()

    # A launcher may exit at once while the agent behind it is still saving, so a stop waits for the whole group.
    with suppress(ChildProcessError):
        while stopping.is_set():
            os.waitpid(-child.pid, 0)
    signal_group(signal.SIGKILL)
    kill_strays()

    if status < 0:
        return KILLED_BY_SIGNAL + abs(status)
    return status


def _prctl(option: int, value: int) -> None:
    """Set an option of this process. Off Linux, do nothing."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, value, 0, 0, 0)


def _follow_descendants() -> Callable[[], None]:
    """Start noting this process's descendants, and return a function that kills those still running.

    Only Linux hands orphans to the keeper. Elsewhere a process must be seen while its parent lives, so a daemon that
    leaves between two walks of the tree is missed.
    """
    import psutil

    seen = {psutil.Process()}
    seen_lock = threading.Lock()

    def walk() -> list[psutil.Process]:
        with seen_lock, suppress(psutil.Error, OSError):  # a sandbox may refuse to list processes
            seen.difference_update([process for process in seen if not process.is_running()])
            pids = {process.pid for process in seen}
            for root in [process for process in seen if process.ppid() not in pids]:
                seen.update(root.children(recursive=True))
        with seen_lock:
            return [process for process in seen if process.pid != os.getpid()]

    def keep_walking() -> None:
        while True:
            walk()
            time.sleep(WALK_SECONDS)

    def kill_all() -> None:
        for process in walk():
            with suppress(psutil.Error):
                process.kill()

    threading.Thread(target=keep_walking, daemon=True).start()
    return kill_all


def _kill_orphans() -> None:
    """Kill this process's children until none are left. Killing a child makes its own children ours."""
    while orphans := _children():
        for pid in orphans:
            with suppress(OSError):
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)


def _children() -> list[int]:
    """Return the ids of the children that this process may kill."""
    pids = [int(name) for name in os.listdir("/proc") if name.isdecimal()]
    children = []
    for pid in pids:
        with suppress(OSError):
            if _parent_of(pid) == os.getpid():
                os.kill(pid, 0)  # raises for a child that has changed its user, and so cannot be killed
                children.append(pid)
    return children


def _parent_of(pid: int) -> int:
    with open(f"/proc/{pid}/stat", "rb") as file:
        # The line reads "PID (NAME) STATE PARENT ...", and NAME may hold spaces and brackets.
        _, _, after_name = file.read().rpartition(b")")
    _state, parent, *_ = after_name.split()
    return int(parent)


if __name__ == "__main__":
    sys.exit(keep(lifeline=int(sys.argv[1]), stop_signal=int(sys.argv[2]), command=sys.argv[3:]))
