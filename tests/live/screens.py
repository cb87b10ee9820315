"""Stand-in agents, and a pseudo-terminal to run `segue open` on."""

import json
import os
import pty
import re
import select
import shlex
import subprocess
import sys
import termios
from pathlib import Path

from tests.rig.machine import wait_until

STAND_IN = Path(__file__).with_name("stand_in.py")


def install_stand_ins(folder, *tools):
    """Put a program for each tool into `folder`."""
    folder.mkdir(exist_ok=True)
    for tool in tools:
        command = shlex.join([sys.executable, "-S", str(STAND_IN), tool])
        (folder / tool).write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        (folder / tool).chmod(0o755)


def launches():
    """Return the tool, the arguments and the process id of each stand-in that was started."""
    path = Path.home() / "launches.jsonl"
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def launched_tools():
    return [launch["tool"] for launch in launches()]


def write_settings(text):
    path = Path.home() / ".config/segue/config.toml"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


class Pty:
    """A command on a pseudo-terminal of its own. `output` is all that it has written."""

    def __init__(self, command, cwd):
        self._keyboard, self._device = pty.openpty()
        self._modes_before = termios.tcgetattr(self._device)
        self.output = ""
        self._seen = 0
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), self._device)
        self.process = subprocess.Popen(["setsid", "--ctty", *command], cwd=cwd, **streams)

    def press(self, keys):
        os.write(self._keyboard, keys.encode())

    def wait_for(self, text):
        """Wait until `text` appears after whatever was last waited for."""
        __tracebackhide__ = True
        wait_until(lambda: text in self._read()[self._seen :], lambda: f"no {text!r} in:\n{self.output!r}", 30)
        self._seen = self.output.index(text, self._seen) + len(text)

    def wait_for_exit(self):
        """Return the exit status, after checking that the terminal was left as it was found."""
        __tracebackhide__ = True

        def has_ended():
            self._read()
            return self.process.poll() is not None

        wait_until(has_ended, lambda: f"it did not end:\n{self.output!r}", 30)
        self._read()
        assert termios.tcgetattr(self._device) == self._modes_before
        last_settings = dict(re.findall(r"\x1b\[\?(\d+)([hl])", self.output))
        turned_on = {mode for mode, setting in last_settings.items() if setting == "h"}
        assert not turned_on & {"1049", "1003", "2004"}
        assert last_settings.get("25", "h") == "h"
        return self.process.returncode

    def close(self):
        os.close(self._keyboard)
        os.close(self._device)

    def _read(self):
        while select.select([self._keyboard], [], [], 0)[0]:
            self.output += os.read(self._keyboard, 65536).decode(errors="replace")
        return self.output
