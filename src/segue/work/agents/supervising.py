"""Run a command under a keeper (see keeper.py), and follow its output."""

import math
import os
import select
import signal
import subprocess
import sys
import tempfile
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, NamedTuple

from segue.core.git import REDIRECTING
from segue.core.system import is_linux, refuse_on_windows
from segue.tools.registry import all_tools

KEEPER = Path(__file__).with_name("keeper.py")
MAX_LINE_BYTES = 128 << 20
CHUNK_BYTES = 1 << 16
KEPT_ERROR_BYTES = 8000
POLL_SECONDS = 0.1
ANSWER_SECONDS = 60


def _never() -> bool:
    return False


class Watch(NamedTuple):
    """How a caller keeps control of a command."""

    should_stop: Callable[[], object] = _never  # asked several times a second
    locks: tuple[int, ...] = ()  # descriptors that stay open until the command and its children have exited


class Exit(NamedTuple):
    """How a command ended."""

    status: int
    errors: str  # the end of its standard error
    was_stopped: bool  # whether Segue stopped it, for any reason
    was_quiet: bool  # whether that was because it printed nothing for too long


def supervise(
    command: Sequence[str],
    folder: Path,
    on_line: Callable[[bytes], object],
    watch: Watch,
    *,
    variables: Mapping[str, str] = {},
    stdin: str = "",
    stop_signal: int = signal.SIGTERM,
    quiet_seconds: float = math.inf,
) -> Exit:
    """Run a command in `folder`, pass each line of its output to `on_line`, and wait for all its processes to exit.

    The command is sent `stop_signal` when `watch` says so, or when it has printed nothing for `quiet_seconds`.
    """
    refuse_on_windows("Running checks and agents")
    # The keeper stops the command when our end of this pipe closes, whether we close it or are killed.
    keepers_end, our_end = os.pipe()
    python = [sys.executable, "-I", "-S"] if is_linux() else [sys.executable, "-I"]  # elsewhere, it needs psutil
    keeper = [*python, str(KEEPER), str(keepers_end), str(int(stop_signal))]
    with (
        open(keepers_end, "rb"),
        open(our_end, "wb") as lifeline,
        tempfile.TemporaryFile() as errors,
        _file_holding(stdin) as input_file,
    ):
        process = subprocess.Popen(
            [*keeper, *command],
            cwd=folder,
            env=_environment(folder, variables),
            stdin=input_file,
            stdout=subprocess.PIPE,
            stderr=errors,
            pass_fds=(keepers_end, *watch.locks),
            start_new_session=True,
        )
        with process:
            try:
                was_quiet = _follow(process, lifeline, on_line, watch, quiet_seconds)
                was_stopped = lifeline.closed
            finally:
                lifeline.close()
        if process.returncode < 0:  # the keeper itself was killed, so it has not cleaned up
            _kill_session(process.pid)

        errors.seek(max(0, errors.tell() - KEPT_ERROR_BYTES))
        return Exit(
            status=process.returncode,
            errors=errors.read().decode(errors="replace"),
            was_stopped=was_stopped,
            was_quiet=was_quiet,
        )


def last_line_of(command: Sequence[str], folder: Path, watch: Watch, variables: Mapping[str, str] = {}) -> str:
    """Run a quick command, and return the last line that it printed. The text is empty if it fails or hangs."""
    lines: deque[bytes] = deque(maxlen=1)
    ended = supervise(command, folder, lines.append, watch, variables=variables, quiet_seconds=ANSWER_SECONDS)
    if ended.status or not lines:
        return ""
    return os.fsdecode(lines[0]).strip()


def _environment(folder: Path, variables: Mapping[str, str]) -> dict[str, str]:
    """Return the command's environment, without the variables that tie it to the caller's git, session or agent."""
    hidden = {*REDIRECTING, "SEGUE_SESSION"}
    for tool in all_tools().values():
        hidden.update(tool.host.variables())
    environment = {name: value for name, value in os.environ.items() if name not in hidden}
    environment["PWD"] = str(folder)  # some tools trust PWD over the real folder
    environment.update(variables)
    return environment


def _follow(
    process: "subprocess.Popen[bytes]",
    lifeline: IO[bytes],
    on_line: Callable[[bytes], object],
    watch: Watch,
    quiet_seconds: float,
) -> bool:
    """Read the output to its end, and close `lifeline` if the command must stop. Say whether silence was the cause."""
    output = process.stdout
    assert output
    partial_line = bytearray()
    last_heard = time.monotonic()
    was_quiet = False
    while True:
        if _is_readable(output, POLL_SECONDS):
            chunk = os.read(output.fileno(), CHUNK_BYTES)
            if not chunk:
                break
            *line_ends, rest = chunk.split(b"\n")
            for line_end in line_ends:
                on_line(bytes(partial_line + line_end))
                partial_line.clear()
            if len(partial_line) < MAX_LINE_BYTES:
                partial_line += rest
            last_heard = time.monotonic()
        elif process.poll() is not None and not _is_readable(output, 0):
            break  # off Linux, a daemon may keep the pipe open after the keeper has exited

        if not lifeline.closed:
            was_quiet = time.monotonic() - last_heard > quiet_seconds
            if was_quiet or watch.should_stop():
                lifeline.close()

    if partial_line:
        on_line(bytes(partial_line))
    return was_quiet


def _is_readable(stream: IO[bytes], timeout: float) -> bool:
    readable, _, _ = select.select([stream], [], [], timeout)
    return bool(readable)


def _kill_session(leader: int) -> None:
    """Kill every process in the process session that `leader` started."""
    import psutil

    for pid in psutil.pids():
        with suppress(OSError):
            if os.getsid(pid) == leader:
                os.kill(pid, signal.SIGKILL)


@contextmanager
def _file_holding(text: str) -> Iterator[IO[bytes]]:
    """Yield a temporary file with `text`. Unlike a pipe, it cannot block on a command that never reads its input."""
    with tempfile.TemporaryFile() as file:
        file.write(text.encode(errors="replace"))
        file.seek(0)
        yield file
