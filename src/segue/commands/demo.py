"""Show a switch at a usage limit in a temporary home, where it can harm nothing. Scripts stand in for the agents."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path
from typing import Any, NamedTuple

from segue.commands import demo_agent
from segue.conversation.labels import short_id
from segue.core.errors import SegueError
from segue.core.leftovers import scratch_folder
from segue.core.system import is_windows

HOME_VARIABLES = ("HOME", "USERPROFILE", "APPDATA", "TMPDIR", "TEMP")
KEPT_VARIABLES = ("PYTHONPATH", "SYSTEMROOT", "COMSPEC", "PATHEXT", "TZ")
PYTHON_MODULE = [sys.executable, "-P", "-m"]


class DemoStep(NamedTuple):
    """One command of the demo, and what it printed."""

    command: str
    output: str


def demo() -> list[DemoStep]:
    """Run `segue open` on two stand-in agents, and show the copy. Each command knows only a temporary home."""
    script = demo_agent.load_script()
    with scratch_folder("segue-demo-") as folder:
        home = folder.resolve()
        _fill_home(home, script)

        open_command = shlex.join(["segue", "open", script["source"], script["prompt"], "--then", script["target"]])
        switched = DemoStep(open_command, _run_module(home, demo_agent.__name__, "open"))
        listed = _run_segue(home, "list")
        copies = _run_segue(home, "list", "--tool", script["target"], "--json")
        copy_id = json.loads(copies.output)["data"]["conversations"][0]["id"]
        return [switched, listed, _run_segue(home, "show", short_id(copy_id))]


def throwaway_environment(home: Path) -> dict[str, str]:
    """Return the variables under which Segue knows only a temporary home."""
    environment = dict.fromkeys(HOME_VARIABLES, str(home))
    environment |= dict.fromkeys(("XDG_CONFIG_HOME", "LOCALAPPDATA"), str(home / "config"))
    environment["PATH"] = str(home / "bin")  # the real tools may be installed, but they are not on this PATH
    environment |= {name: os.environ[name] for name in KEPT_VARIABLES if name in os.environ}
    return environment


def _fill_home(home: Path, script: dict[str, Any]) -> None:
    """Make the workspace, the target tool's empty store, and a program for each of the two tools."""
    for folder in ("shop", "bin", script["target_store"]):
        (home / folder).mkdir()
    (home / "config/segue").mkdir(parents=True)
    (home / "config/segue/config.toml").write_text("[open]\nnotice_seconds = 0\n")  # nobody is there to cancel
    for role in ("source", "target"):
        _write_program(home / "bin" / script[role], [*PYTHON_MODULE, demo_agent.__name__, role])


def _write_program(path: Path, command: list[str]) -> None:
    """Write a program that runs `command`, followed by the program's own arguments."""
    if is_windows():
        path.with_suffix(".cmd").write_text(f"@{subprocess.list2cmdline(command)} %*\n", encoding="oem")
    else:
        path.write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
        path.chmod(0o700)


def _run_segue(home: Path, *words: str) -> DemoStep:
    return DemoStep(command=shlex.join(["segue", *words]), output=_run_module(home, "segue", *words))


def _run_module(home: Path, module: str, *words: str) -> str:
    """Run a Python module in the temporary home's workspace, and return its output."""
    command = [*PYTHON_MODULE, module, *words]
    process = subprocess.run(
        command, cwd=home / "shop", env=throwaway_environment(home), input=b"", capture_output=True
    )
    if process.returncode:
        raise SegueError("write_failed", f"The demo failed: {process.stderr.decode(errors='replace').strip()}")
    return process.stdout.decode(errors="replace")
