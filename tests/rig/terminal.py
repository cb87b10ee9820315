"""A program on a real screen: one tmux pane, on a server of its own."""

import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from tests.rig.machine import PATIENCE, bin_folder, wait_until

# The screen stays when the program ends, so that its last words can be read.
CONFIG = "set -g remain-on-exit on\nset -g status off\nset -g escape-time 0\nset -g focus-events on\n"

AFTER_PASTE_SECONDS = 0.4  # Gemini CLI takes an Enter that closely follows a paste as part of the paste


class Terminal:
    def __init__(self, argv, env: dict[str, str], cwd: Path, size: tuple[int, int] = (140, 50)):
        self._folder = Path(tempfile.mkdtemp(dir="/tmp"))  # a socket's path must be short
        self._env = env
        config = self._folder / "tmux.conf"
        config.write_text(CONFIG)
        columns, rows = size
        # `env` in front keeps tmux from handing a one-word command to a shell.
        self._tmux("-f", config, "new-session", "-d", "-x", columns, "-y", rows, "-c", cwd, "env", *argv)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.close()

    def screen(self) -> str:
        """What is shown and what has scrolled off the top, with wrapped lines joined."""
        return self._tmux("capture-pane", "-p", "-J", "-S", "-")

    def visible(self) -> str:
        """What is shown now, without what has scrolled off."""
        return self._tmux("capture-pane", "-p", "-J")

    def modes(self) -> dict[str, int]:
        """The modes that a full-screen program changes, and must put back."""
        names = ("alternate_on", "cursor_flag", "mouse_any_flag", "keypad_cursor_flag")
        return {name: int(self._tmux("display-message", "-p", f"#{{{name}}}")) for name in names}

    def wait_for(self, text: str, timeout: float = PATIENCE) -> str:
        """Return the screen once it shows `text`."""
        __tracebackhide__ = True
        screen = ""

        def settled():
            nonlocal screen
            ended = self.exit_code() is not None
            screen = self.screen()
            return ended or text in screen

        wait_until(settled, lambda: f"{text!r} did not appear on:\n{screen}", timeout)
        assert text in screen, f"the program ended without showing {text!r}:\n{screen}"
        return screen

    def wait_for_exit(self) -> int:
        __tracebackhide__ = True
        wait_until(lambda: self.exit_code() is not None, lambda: f"the program did not end:\n{self.screen()}")
        return self.exit_code()

    def send(self, *keys: str) -> None:
        """Press keys by their tmux names (`Enter`, `C-t`, `Down`). Anything else is typed as it stands."""
        self._tmux("send-keys", "--", *keys)

    def submit(self, line: str) -> None:
        """Enter a line. It goes in as a paste, since agents read an Enter amid fast keys as a new line."""
        self._tmux("set-buffer", "--", line)
        self._tmux("paste-buffer", "-p")
        self.wait_for(line)
        time.sleep(AFTER_PASTE_SECONDS)
        self.send("Enter")

    def exit_code(self) -> int | None:
        """None while the program runs, and a negative number if a signal ended it."""
        facts = self._tmux("display-message", "-p", "#{pane_dead}:#{pane_dead_status}:#{pane_dead_signal}")
        dead, status, signal = facts.strip().split(":")
        if dead == "1" and not (status or signal):
            self._tmux("run-shell", "true")  # tmux can miss a child's end, and notices it when another child ends
        if signal:
            return -int(signal)
        return int(status) if status else None

    def close(self) -> None:
        if self._folder.exists():
            self._tmux("kill-server")
            shutil.rmtree(self._folder)

    def _tmux(self, *args):
        command = [bin_folder("tmux") / "tmux", "-u", "-S", self._folder / "socket", *map(str, args)]
        return subprocess.check_output(command, env=self._env, stdin=subprocess.DEVNULL, encoding="utf-8")
