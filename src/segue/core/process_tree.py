"""Find and end the processes that a program started, on Linux, macOS and Windows.

psutil is slow to import, so hooks and searches must not import this module.
"""

import os
import signal
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

DaemonCheck = Callable[[list[str]], bool]

MARK_VARIABLE = "SEGUE_OPEN"
GRACE_SECONDS = 2.0  # how long a process may take to end before it is killed
CHECK_SECONDS = 0.01
MAX_KILL_ROUNDS = 5  # a process may start another just before it is killed

# Whoever starts one of these first, it goes on to serve the person's other terminals and windows.
SHARED_PROGRAMS = frozenset(
    {
        *("tmux", "screen", "zellij"),
        *("ssh-agent", "gpg-agent", "keyboxd", "dirmngr", "git-credential-cache--daemon", "dbus-daemon"),
        *("dockerd", "containerd", "podman", "ollama", "watchman", "sccache", "adb"),
        *("chrome", "google chrome", "chromium", "msedge", "brave", "firefox", "firefox-bin", "firefox-esr"),
        *("code", "cursor", "zed", "emacs", "xclip", "xsel", "wl-copy"),
    }
)


class ProcessTree:
    """A program that was started with `MARK_VARIABLE` set to `mark`, and the processes that it started in turn.

    Each of `daemon_checks` says whether a command line is that of a daemon which other terminals use. Such a daemon
    and its descendants are never ended.
    """

    def __init__(self, pid: int, mark: str, folder: str, daemon_checks: Sequence[DaemonCheck]) -> None:
        self._root = psutil.Process(pid)
        self._mark = mark
        self._folder = folder
        self._daemon_checks = daemon_checks

    def pids(self) -> list[int]:
        """Return the ids of the program and of the processes now under it, with each parent before its children."""
        return [process.pid for process in _with_descendants(self._root)]

    def is_suspended(self) -> bool:
        """Say whether the program is stopped, as after Ctrl+Z."""
        try:
            return self._root.status() == psutil.STATUS_STOPPED
        except psutil.Error:
            return False

    def resume(self) -> None:
        """Let the program run again, if it is suspended."""
        with suppress(psutil.Error):
            self._root.resume()

    def end(self, first_signal: signal.Signals = signal.SIGTERM) -> None:
        """Ask every process in the tree to end, kill those that do not, and return once all are gone."""
        members = self._members()
        for process in members:
            _ask_to_end(process, first_signal)
        survivors = _wait_for(members)

        for _ in range(MAX_KILL_ROUNDS):
            survivors = list({*survivors, *self._members()})
            if not survivors:
                return
            for process in survivors:
                with suppress(psutil.Error):
                    process.kill()
            survivors = _wait_for(survivors)

    def _members(self) -> list[psutil.Process]:
        """Return the running processes of the tree, including those whose parent has ended."""
        found = dict.fromkeys(_with_descendants(self._root))
        for process in psutil.process_iter():
            if process not in found and self._was_left_behind(process):
                found[process] = None
        return [process for process in found if _can_be_ended(process) and not self._is_in_shared_daemon(process)]

    def _was_left_behind(self, process: psutil.Process) -> bool:
        """Say whether the program started this process, and the process still works in the program's folder.

        A process that has left both its parent and the folder has made itself a daemon, and may serve anyone.
        """
        try:
            if process.create_time() < self._root.create_time():
                return False
            has_mark = process.environ().get(MARK_VARIABLE) == self._mark
            return has_mark and Path(process.cwd()).is_relative_to(self._folder)
        except (psutil.Error, OSError):
            return False

    def _is_in_shared_daemon(self, process: psutil.Process) -> bool:
        """Say whether a process is a shared daemon, or descends from a shared daemon that the program started."""
        with suppress(psutil.Error, OSError):
            for ancestor in (process, *process.parents()):
                if ancestor == self._root or ancestor.create_time() < self._root.create_time():
                    return False
                command = ancestor.cmdline()
                if _is_shared_program(ancestor) or any(check(command) for check in self._daemon_checks):
                    return True
        return False


def kill_group(leader: int) -> None:
    """Kill the process group of `leader`. Windows has no such groups, so there kill `leader` and its descendants."""
    if sys.platform != "win32":
        with suppress(OSError):
            os.killpg(leader, signal.SIGKILL)
        return
    with suppress(psutil.Error):
        for process in _with_descendants(psutil.Process(leader)):
            with suppress(psutil.Error):
                process.kill()


def name_of(process: psutil.Process) -> str:
    """Return the name of a process's program, in lower case and without `.exe`. Raises psutil's errors."""
    if sys.platform == "win32":  # the command line says the same as psutil's `name`, and Wine has it too
        program, *_ = process.cmdline() or [""]
        return os.path.basename(program).lower().removesuffix(".exe")
    return process.name().lower().removesuffix(".exe")


def open_files(pid: int) -> list[str]:
    """Return the paths of the files that a process has open. Empty if the process has ended or cannot be asked."""
    try:
        return [file.path for file in psutil.Process(pid).open_files()]
    except (psutil.Error, OSError):
        return []


def _with_descendants(root: psutil.Process) -> list[psutil.Process]:
    try:
        return [root, *root.children(recursive=True)]
    except psutil.Error:
        return []


def _is_shared_program(process: psutil.Process) -> bool:
    """Say whether a process is one of `SHARED_PROGRAMS`. A headless browser is not: it serves only its starter."""
    name = name_of(process).partition(":")[0]  # as in "tmux: server"
    if name not in SHARED_PROGRAMS:
        return False
    return not any(word.startswith(("--headless", "-headless")) for word in process.cmdline())


def _can_be_ended(process: psutil.Process) -> bool:
    """Say whether a process still runs, and this user may signal it."""
    try:
        if not process.is_running() or process.status() == psutil.STATUS_ZOMBIE:
            return False
        if sys.platform != "win32":
            os.kill(process.pid, 0)
    except (psutil.Error, OSError):
        return False
    return True


def _ask_to_end(process: psutil.Process, first_signal: signal.Signals) -> None:
    with suppress(psutil.Error):
        if sys.platform == "win32":  # it has no signal that asks
            process.terminate()
        else:
            process.send_signal(first_signal)
            process.resume()  # a suspended process would not act on the signal


def _wait_for(processes: list[psutil.Process]) -> list[psutil.Process]:
    """Wait for processes to end, for at most `GRACE_SECONDS`. Return those that still run.

    psutil's own `wait_procs` would take the exit status from `subprocess`, and would wait for zombies.
    """
    deadline = time.monotonic() + GRACE_SECONDS
    while True:
        processes = [process for process in processes if _can_be_ended(process)]
        if not processes or time.monotonic() > deadline:
            return processes
        time.sleep(CHECK_SECONDS)
