"""A real Chromium under Playwright, and `segue board` as a process."""

import json
import subprocess
import sys
from contextlib import contextmanager
from typing import NamedTuple

from tests.rig.machine import bin_folder

STOP_SECONDS = 30


class Board(NamedTuple):
    """A running board. `url` has the token, and `origin` is the address without it."""

    url: str
    origin: str
    process: subprocess.Popen


@contextmanager
def running_browser(home):
    """Start Chromium with a home folder of its own."""
    from playwright.sync_api import sync_playwright  # here, since tests over plain HTTP do not need it

    environment = {"HOME": str(home), "PATH": "/usr/bin:/bin", "LANG": "C.UTF-8"}
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=bin_folder("chromium") / "chromium", env=environment)
        yield browser
        browser.close()


@contextmanager
def running_board(home, *flags, cwd=None, variables=None):
    """Start the board of a home folder on a free port. Its output after the first line is left in its pipes."""
    environment = {"HOME": str(home), "PATH": "/usr/bin:/bin", "LANG": "C.UTF-8", **(variables or {})}
    command = [sys.executable, "-m", "segue", "board", "--json", "--port", "0", *flags]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env=environment, cwd=cwd or home, text=True, **pipes) as process:
        try:
            line = process.stdout.readline()
            assert line.startswith('{"data"'), line + process.stderr.read()
            url = json.loads(line)["data"]["url"]
            yield Board(url, url.partition("/?")[0], process)
        finally:
            process.terminate()
            process.wait(STOP_SECONDS)
