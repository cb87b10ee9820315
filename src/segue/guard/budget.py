"""The limits on checking one command. A command that goes past a limit is denied, never let through unchecked."""

import time

MAX_CHARACTERS = 32 << 20  # of text read or produced, which also bounds memory
MAX_SECONDS = 8  # a tool gives its hook 15 seconds, and then runs the command anyway


class TooComplex(Exception):
    """The command cannot be checked within the limits."""


class Budget:
    """The work that is left for one command."""

    def __init__(self) -> None:
        self._characters = MAX_CHARACTERS
        self._deadline = time.monotonic() + MAX_SECONDS

    def spend(self, characters: int) -> None:
        """Account for work on this much text, before the work is done. Raises TooComplex if a limit is passed."""
        self._characters -= characters
        if self.is_spent():
            raise TooComplex

    def is_spent(self) -> bool:
        """Say whether a limit has been passed."""
        return self._characters < 0 or time.monotonic() > self._deadline
