"""Save and restore the terminal's modes, and read single keys, on Linux, macOS and Windows."""

import os
import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

STDIN = 0
STDOUT = 1

# What a full-screen program undoes when it quits, and may leave behind when it is ended.
_RESET_SCREEN = (
    "\x1b[?2026l"  # draw at once
    "\x1b[<99u"  # report keys plainly (the alternate screen has its own setting)
    "\x1b[?1049h\x1b[?1049l"  # leave the alternate screen; without entering it first, the cursor could jump
    "\x1b[<99u\x1b[>4;0m\x1b[?1l\x1b>"  # report keys plainly on the main screen
    "\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1006l"  # report no mouse events
    "\x1b[?1004l\x1b[?2004l\x1b[?2031l"  # report no focus, pastes or changes of theme
    "\x1b7\x1b[r\x1b8"  # scroll the whole screen, and keep the cursor where it is
    "\x1b[?7h\x1b[?25h\x1b[0m"  # wrap lines, show the cursor, and use plain colours
)
CLEAR_LINE = "\r\x1b[K"
CLEAR_BELOW = "\r\n\x1b[J"

# What a terminal sends by itself: late answers to a program's questions, and reports of the mouse and the focus.
_REPORTS = re.compile(rb"\x1b\[[?<>][0-9;:$]*[A-Za-z]|\x1b\[[0-9;]*[IORnt]|\x1b[\]P_][^\x07\x1b]*(?:\x07|\x1b\\)")


if sys.platform == "win32":
    import ctypes
    import msvcrt
    from ctypes import wintypes

    _UNDERSTAND_ESCAPES = 0x0005  # ENABLE_PROCESSED_OUTPUT and ENABLE_VIRTUAL_TERMINAL_PROCESSING
    _KEY_CHECK_SECONDS = 0.02

    def _handle(descriptor: int) -> wintypes.HANDLE:
        return wintypes.HANDLE(msvcrt.get_osfhandle(descriptor))

    def _get_modes() -> Any:
        modes = {}
        for descriptor in (STDIN, STDOUT):
            mode = wintypes.DWORD()
            if ctypes.windll.kernel32.GetConsoleMode(_handle(descriptor), ctypes.byref(mode)):
                modes[descriptor] = mode.value
        if STDOUT in modes:
            modes[STDOUT] |= _UNDERSTAND_ESCAPES
        return modes

    def _set_modes(modes: Any) -> None:
        for descriptor, mode in modes.items():
            ctypes.windll.kernel32.SetConsoleMode(_handle(descriptor), mode)

    def _begin_single_keys() -> None:
        while msvcrt.kbhit():
            msvcrt.getwch()

    def _read_input(seconds: float) -> bytes:
        if msvcrt.kbhit():
            return msvcrt.getwch().encode(errors="replace")
        time.sleep(min(seconds, _KEY_CHECK_SECONDS))
        return b""

    def _keys_send_signals() -> bool:
        return True  # there, only the keyboard sends an interrupt

else:
    import select
    import termios
    import tty

    _LOCAL_FLAGS = 3  # their place in what `tcgetattr` returns

    def _get_modes() -> Any:
        return termios.tcgetattr(STDIN)

    def _set_modes(modes: Any) -> None:
        with suppress(termios.error):  # the terminal was closed
            termios.tcsetattr(STDIN, termios.TCSANOW, modes)

    def _begin_single_keys() -> None:
        tty.setcbreak(STDIN, termios.TCSAFLUSH)

    def _read_input(seconds: float) -> bytes:
        is_ready = select.select([STDIN], [], [], seconds)[0]
        if not is_ready:
            return b""
        typed = os.read(STDIN, 4096)
        if not typed:  # the terminal was closed
            raise KeyboardInterrupt
        return typed

    def _keys_send_signals() -> bool:
        try:
            return bool(termios.tcgetattr(STDIN)[_LOCAL_FLAGS] & termios.ISIG)
        except termios.error:
            return False


def has_terminal() -> bool:
    """Say whether both input and output are a terminal."""
    return os.isatty(STDIN) and os.isatty(STDOUT)


class Terminal:
    """The terminal, with the modes that it had when this was made. Without a terminal, there are no modes or keys."""

    def __init__(self) -> None:
        self.is_real = has_terminal()
        self._saved_modes = _get_modes() if self.is_real else None

    def restore(self) -> None:
        """Put the saved modes back, and undo whatever else a full-screen program may have turned on."""
        if self.is_real:
            _set_modes(self._saved_modes)
            self.control(_RESET_SCREEN)

    def control(self, sequence: str) -> None:
        """Send one of Segue's own control sequences."""
        if self.is_real:
            self.write(sequence)

    def write(self, text: str) -> None:
        """Show text at once. If the terminal has been closed, the text is dropped."""
        with suppress(OSError):
            sys.stdout.write(text)
            sys.stdout.flush()

    def keys_send_signals(self) -> bool:
        """Say whether Ctrl+C now sends a signal. A full-screen program reads it as an ordinary key instead."""
        return self.is_real and _keys_send_signals()

    @contextmanager
    def single_keys(self) -> Iterator[None]:
        """Let `wait_for_key` see each key as it is pressed. Whatever was typed earlier is dropped."""
        if not self.is_real:
            yield
            return
        try:
            _begin_single_keys()
            yield
        finally:
            _set_modes(self._saved_modes)

    def wait_for_key(self, seconds: float) -> bool:
        """Wait until a key is pressed or the time is up, and say whether a key was pressed."""
        if not self.is_real:
            time.sleep(seconds)
            return False
        deadline = time.monotonic() + seconds
        while (remaining := deadline - time.monotonic()) > 0:
            received = _read_input(remaining)
            if _REPORTS.sub(b"", received):
                return True
        return False
