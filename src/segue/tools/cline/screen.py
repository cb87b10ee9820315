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
CHUNK_BYTES = 65536
CONTROL_SEQUENCE = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")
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

    def submit(self, line: str) -> None:
        """Enter a line. It goes in as a paste, since an Enter amid fast keys would be read as a new line."""
        self._output = b""
        os.write(self._terminal, PASTE.format(line).encode())
        # Only changed cells are redrawn, so the line may never appear in one piece.
        self.wait_until(lambda: any(word in self._text() for word in line.split()))
        os.write(self._terminal, b"\r")

    def wait_until(self, condition: Callable[[], bool]) -> None:
        """Read the output until `condition` holds. Raises CliError if the program ends or hangs first."""
        deadline = time.monotonic() + TURN_SECONDS
        while not condition():
            if self._program.poll() is not None or time.monotonic() > deadline:
                raise CliError(f"cline ended or hung. Its screen showed:\n{self._text()}")
            is_readable, _, _ = select.select([self._terminal], [], [], POLL_SECONDS)
            if is_readable:
                with suppress(OSError):  # the program has closed its side
                    self._output += os.read(self._terminal, CHUNK_BYTES)

    def _text(self) -> str:
        return CONTROL_SEQUENCE.sub("", self._output.decode(errors="replace"))
