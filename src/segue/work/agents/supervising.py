"""Run a command under a keeper, and follow its output."""

import os
import select
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple

from segue.core.git import REDIRECTING
from segue.tools.registry import all_tools

KEEPER = Path(__file__).with_name("keeper.py")
MAX_LINE = 128 << 20
KEPT_ERRORS = 8000


class Watch(NamedTuple):
    """`should_stop` is asked often. `locks` are descriptors to hold until the command and its children have gone."""

    should_stop: Callable[[], object] = bool
    locks: tuple[int, ...] = ()


class Exit(NamedTuple):
    status: int
    errors: str
    was_stopped: bool
    was_quiet: bool


def supervise(
    command: Sequence[str],
    folder: Path,
    on_line: Callable[[bytes], object],
    watch: Watch,
    *,
    variables: Mapping[str, str] = {},
    stdin: str = "",
    stop_signal: int = signal.SIGTERM,
    quiet_seconds: float = float("inf"),
) -> Exit:
    """Returns only once every process of the command has gone."""
    inherited = {
        *REDIRECTING,
        "SEGUE_SESSION",
        *(name for tool in all_tools().values() for name in tool.host.variables()),
    }
    env = {name: value for name, value in os.environ.items() if name not in inherited}
    theirs, ours = os.pipe()
    with open(theirs, "rb"), open(ours, "wb") as lifeline, tempfile.TemporaryFile() as errors, _holding(stdin) as given:
        process = subprocess.Popen(
            [sys.executable, "-I", "-S", KEEPER, str(theirs), str(int(stop_signal)), *command],
            cwd=folder,
            env={**env, "PWD": str(folder), **variables},  # some tools trust PWD over the real folder
            stdin=given,
            stdout=subprocess.PIPE,
            stderr=errors,
            pass_fds=(theirs, *watch.locks),
            start_new_session=True,
        )
        with process:
            try:
                was_stopped, was_quiet = _follow(process, lifeline, on_line, watch, quiet_seconds)
            finally:
                lifeline.close()
        if process.returncode < 0:
            _end_session(process.pid)
        errors.seek(max(0, errors.tell() - KEPT_ERRORS))
        return Exit(process.returncode, errors.read().decode(errors="replace"), was_stopped, was_quiet)


def _follow(
    process: "subprocess.Popen[bytes]",
    lifeline: IO[bytes],
    on_line: Callable[[bytes], object],
    watch: Watch,
    quiet_seconds: float,
) -> tuple[bool, bool]:
    assert process.stdout
    pending, heard, was_quiet = bytearray(), time.monotonic(), False
    while True:
        if select.select([process.stdout], [], [], 0.1)[0]:
            if not (chunk := os.read(process.stdout.fileno(), 1 << 16)):
                break
            *ends, rest = chunk.split(b"\n")
            for end in ends:
                on_line(bytes(pending + end))
                pending.clear()
            pending += rest if len(pending) < MAX_LINE else b""
            heard = time.monotonic()
        elif process.poll() is not None and not select.select([process.stdout], [], [], 0)[0]:
            break  # off Linux, a daemon may keep the pipe open
        if not lifeline.closed and ((was_quiet := time.monotonic() - heard > quiet_seconds) or watch.should_stop()):
            lifeline.close()
    if pending:
        on_line(bytes(pending))
    return lifeline.closed, was_quiet


def _end_session(leader: int) -> None:
    """The keeper itself was killed, so its work falls to this process."""
    for name in filter(str.isdecimal, os.listdir("/proc") if sys.platform == "linux" else []):
        with suppress(OSError):
            if os.getsid(int(name)) == leader:
                os.kill(int(name), signal.SIGKILL)


def _holding(text: str) -> IO[bytes]:
    file = tempfile.TemporaryFile()  # noqa: SIM115
    file.write(text.encode(errors="replace"))
    file.seek(0)
    return file
