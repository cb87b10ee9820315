"""Let the driver type into Cline on a pseudo-terminal."""

import os
import re
import select
import subprocess
import termios
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Self

from segue.core.process_tree import kill_group
from segue.tools.driver import TURN_SECONDS, CliError

ROWS_AND_COLUMNS = (50, 140)
POLL_SECONDS = 0.05
REPEAT_SECONDS = 2
CHUNK_BYTES = 65536
CONTROL_SEQUENCE = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")
ENTER = b"\r"
PASTE = "\x1b[200~{}\x1b[201~"


class Screen:
    """A program on a pseudo-terminal. Leaving the `with` block kills the program."""

    def __init__(self, command: list[str], environment: dict[str, str], folder: Path) -> None:
        self._output = b""
        self._terminal, program_side = os.openpty()
        try:
            termios.tcsetwinsize(program_side, ROWS_AND_COLUMNS)
            self._program = subprocess.Popen(
                command,
                env=environment | {"TERM": "xterm-256color"},
                cwd=folder,
                stdin=program_side,
                stdout=program_side,
                stderr=program_side,
                start_new_session=True,
            )
        finally:
            os.close(program_side)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        kill_group(self._program.pid)
        os.close(self._terminal)
        self._program.wait()

    def wait_for(self, text: str) -> None:
        """Wait until the program has printed `text`."""
        self.wait_until(lambda: text in self._text())

    def submit(self, line: str, is_answered: Callable[[], bool]) -> None:
        """Enter a line, and wait for its answer."""
        self._output = b""
        os.write(self._terminal, PASTE.format(line).encode())  # amid typed keys, an Enter would be a new line
        # Only changed cells are redrawn, so the line may never appear in one piece.
        self.wait_until(lambda: any(word in self._text() for word in line.split()))
        self.wait_until(is_answered, repeated_key=ENTER)  # Cline ignores Enter until it has loaded the conversation

    def wait_until(self, condition: Callable[[], bool], repeated_key: bytes = b"") -> None:
        """Read the output, and press `repeated_key` now and then, until `condition` holds.

        Raises CliError if the program ends or hangs first.
        """
        deadline = time.monotonic() + TURN_SECONDS
        next_press = time.monotonic()
        while not condition():
            if self._program.poll() is not None or time.monotonic() > deadline:
                raise CliError(f"cline ended or hung. Its screen showed:\n{self._text()}")
            if repeated_key and time.monotonic() >= next_press:
                os.write(self._terminal, repeated_key)
                next_press = time.monotonic() + REPEAT_SECONDS
            is_readable, _, _ = select.select([self._terminal], [], [], POLL_SECONDS)
            if is_readable:
                with suppress(OSError):  # the program has closed its side
                    self._output += os.read(self._terminal, CHUNK_BYTES)

    def _text(self) -> str:
        return CONTROL_SEQUENCE.sub("", self._output.decode(errors="replace"))
