"""Drivers for the real CLIs. A tool's driver is the class `Driver` in the module that has its name.

Each adds what only the tests need to the `driver.py` in the tool's own folder, which `segue selftest` uses too.
"""

import importlib
import os
import sys
from abc import abstractmethod
from pathlib import Path

from segue.tools.driver import CliError, Driver
from tests.rig.machine import bin_folder
from tests.rig.model import Call, ScriptedModel

__all__ = ["Cli", "CliError", "driver", "merged_env"]


class Cli(Driver):
    """One tool, set up in a throwaway home to talk to the scripted model."""

    # What its runner can do. The docs' table of runners must agree.
    takes_the_guard = True
    counts_tokens = True
    tells_the_reset = True

    # A CLI that takes seconds to start runs only the tests that are marked `every_cli`, unless `--slow-clis` is given.
    is_slow = False

    def __init__(self, home: Path, workspace: Path, model: ScriptedModel):
        self.name = type(self).__module__.rpartition(".")[2]
        (home.parent / "tmp").mkdir(exist_ok=True)
        super().__init__(home, workspace, model)

    @abstractmethod
    def run(self, prompt: str, image: Path | None = None) -> str:
        """Take the first turn of a new conversation, headless, and return its id."""

    @abstractmethod
    def resume_argv(self, id: str) -> list[str]:
        """The command that opens a conversation on screen."""

    @abstractmethod
    def picker_argv(self) -> list[str]:
        """The command that opens the tool's own list of conversations."""

    def write(self, path: Path, text: str) -> Call:
        """The call with which this tool's model makes a file."""
        return Call("Write", {"file_path": str(path), "content": text})

    def accept_hooks(self) -> None:
        """Do what is left to the user before the hooks that are installed can run."""

    @property
    def env(self) -> dict[str, str]:
        return merged_env(self)


def driver(name: str) -> type[Cli]:
    return importlib.import_module(f"{__name__}.{name}").Driver


def merged_env(*clis: Cli) -> dict[str, str]:
    """A whole environment in which these tools, which share a home, and `segue` can run."""
    home = clis[0].home
    path = [
        *(bin_folder(cli.name) for cli in clis),
        *map(bin_folder, sorted({"node", *(cli.interpreter for cli in clis)})),
        Path(sys.executable).parent,
        "/usr/bin",
        "/bin",
    ]
    env = {
        "HOME": str(home),
        "TMPDIR": str(home.parent / "tmp"),
        "PATH": os.pathsep.join(map(str, path)),
        "LANG": "C.UTF-8",
        "SHELL": "/bin/bash",
    }
    for cli in clis:
        env |= cli.variables
    return env
