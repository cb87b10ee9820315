"""Run a command so that nothing of it outlives Segue, even if Segue is killed.

Usage: keeper.py LIFELINE SIGNAL COMMAND... When the pipe LIFELINE closes, the command gets SIGNAL, and is later killed.
Any lock that the keeper inherits is held until the last process has gone. It imports nothing of Segue, to start fast.
"""

import ctypes
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress

GRACE_SECONDS = 5
PR_SET_PDEATHSIG, PR_SET_CHILD_SUBREAPER = 1, 36


def keep(lifeline: int, stop_signal: int, command: list[str]) -> int:
    _set(PR_SET_CHILD_SUBREAPER, 1)  # so that daemons fall to this process
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a command would inherit its being ignored
    os.set_inheritable(lifeline, False)
    try:
        # Should the keeper itself be killed, the command is told to stop, and holds the locks until it has.
        child = subprocess.Popen(
            command, process_group=0, close_fds=False, preexec_fn=lambda: _set(PR_SET_PDEATHSIG, stop_signal)
        )
    except OSError as error:
        print(f"{command[0]}: {error.strerror}", file=sys.stderr)
        return 127

    stopping = threading.Event()

    def send(number: int) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, number)

    def watch() -> None:
        os.read(lifeline, 1)
        stopping.set()
        send(stop_signal)
        time.sleep(GRACE_SECONDS)
        send(signal.SIGKILL)

    threading.Thread(target=watch, daemon=True).start()
    signal.signal(signal.SIGTERM, lambda *_: send(stop_signal))
    status = child.wait()
    with suppress(ChildProcessError):
        while stopping.is_set():  # a launcher may die at once, while the agent behind it is still saving
            os.waitpid(-child.pid, 0)
    send(signal.SIGKILL)
    while orphans := _children():
        for pid in orphans:
            with suppress(OSError):
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)
    return status if status >= 0 else 128 - status


def _set(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, value, 0, 0, 0)


def _children() -> list[int]:
    found = []
    for name in filter(str.isdecimal, os.listdir("/proc") if sys.platform == "linux" else []):
        with suppress(OSError), open(f"/proc/{name}/stat", "rb") as stat:
            if int(stat.read().rpartition(b")")[2].split()[1]) == os.getpid():
                os.kill(int(name), 0)  # one that has changed its user cannot be ended
                found.append(int(name))
    return found


if __name__ == "__main__":
    sys.exit(keep(int(sys.argv[1]), int(sys.argv[2]), sys.argv[3:]))
