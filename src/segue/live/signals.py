"""Decide what a signal means to Segue while an agent shares its terminal."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

from segue.core.terminal_modes import Terminal

SIGNAL_EXIT_BASE = 128  # a shell reports the end by a signal as this plus the signal's number
KEYBOARD_SIGNALS = ("SIGINT", "SIGQUIT", "SIGBREAK")
ENDING_SIGNALS = ("SIGTERM", "SIGHUP")


class Interrupted(KeyboardInterrupt):
    """Segue itself was told to end."""

    def __init__(self, signal_number: int) -> None:
        super().__init__(signal_number)
        self.exit_code = SIGNAL_EXIT_BASE + signal_number


class Signals:
    """Turns a request to end into `Interrupted`, so that the agent is stopped and the terminal is restored.

    Segue and the agent are one job to the shell, so both get the signal of a key. While `agent_has_keyboard` is set,
    that signal is left to the agent.
    """

    def __init__(self, terminal: Terminal) -> None:
        self.agent_has_keyboard = False
        self._terminal = terminal
        self._is_ending = False

    @contextmanager
    def handled(self) -> Iterator[None]:
        """Handle the signals inside this block. Python allows that only in the main thread."""
        earlier_handlers = {}
        if threading.current_thread() is threading.main_thread():
            for name in (*KEYBOARD_SIGNALS, *ENDING_SIGNALS):
                if name in signal.Signals.__members__:
                    number = signal.Signals[name]
                    earlier_handlers[number] = signal.signal(number, self._handle)
        try:
            yield
        finally:
            for number, handler in earlier_handlers.items():
                signal.signal(number, handler)

    def _handle(self, number: int, frame: FrameType | None) -> None:
        is_from_keyboard = signal.Signals(number).name in KEYBOARD_SIGNALS and self._terminal.keys_send_signals()
        if is_from_keyboard and self.agent_has_keyboard:
            return
        if self._is_ending:  # a second signal must not cut the cleaning up short
            return
        self._is_ending = True
        raise Interrupted(number)


def suspend_job() -> None:
    """Stop Segue as Ctrl+Z would, so that the shell gets the terminal back. Returns after `fg`."""
    if sys.platform != "win32":
        os.killpg(os.getpgrp(), signal.SIGTSTP)
