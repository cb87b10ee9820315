"""Drivers for the real CLIs. A tool's driver is the class `Driver` in the module that has its name."""

import importlib
import os
import subprocess
import sys
from abc import ABC, abstractmethod
from pathlib import Path

from tests.rig.machine import PATIENCE, bin_folder
from tests.rig.model import Call, ScriptedModel


class CliError(Exception):
    """A headless run failed. The message holds all that it printed."""


class Cli(ABC):
    """One tool, set up in a throwaway home to talk to the scripted model."""

    # What its runner can do. The docs' table of runners must agree.
    takes_the_guard = True
    counts_tokens = True
    tells_the_reset = True

    # A CLI that takes seconds to start runs only the tests that are marked `every_cli`, unless `--slow-clis` is given.
    is_slow = False

    def __init__(self, home: Path, workspace: Path, model: ScriptedModel):
        self.name = type(self).__module__.rpartition(".")[2]
        self.home, self.workspace, self.model = home, workspace, model
        (home.parent / "tmp").mkdir(exist_ok=True)
        self.variables = self.configure()

    @abstractmethod
    def configure(self) -> dict[str, str]:
        """Write the tool's settings into the home, and return the variables that it needs."""

    @abstractmethod
    def shell(self, command: str) -> Call:
        """The call with which this tool's model runs a shell command."""

    @abstractmethod
    def run(self, prompt: str, image: Path | None = None) -> str:
        """Take the first turn of a new conversation, headless, and return its id."""

    @abstractmethod
    def resume(self, id: str, prompt: str) -> None:
        """Take one more turn, headless."""

    @abstractmethod
    def resume_argv(self, id: str) -> list[str]:
        """The command that opens a conversation on screen."""

    @abstractmethod
    def picker_argv(self) -> list[str]:
        """The command that opens the tool's own list of conversations."""

    def write(self, path: Path, text: str) -> Call:
        """The call with which this tool's model makes a file."""
        return Call("Write", {"file_path": str(path), "content": text})

    def accept_hooks(self) -> None:  # noqa: B027
        """Do what is left to the user before the hooks that are installed can run."""

    @property
    def env(self) -> dict[str, str]:
        return merged_env(self)

    def execute(self, *argv: str | Path, stdin: str = "") -> str:
        """Run a command to its end in the workspace, and return its output."""
        done = subprocess.run(
            argv, input=stdin, env=self.env, cwd=self.workspace, capture_output=True, encoding="utf-8", timeout=PATIENCE
        )
        if done.returncode:
            raise CliError(f"{argv[0]} exited {done.returncode}\n{done.stdout}\n{done.stderr}")
        return done.stdout


def driver(name: str) -> type[Cli]:
    return importlib.import_module(f"{__name__}.{name}").Driver


def merged_env(*clis: Cli) -> dict[str, str]:
    """A whole environment in which these tools, which share a home, and `segue` can run."""
    home = clis[0].home
    path = [
        *(bin_folder(cli.name) for cli in clis),
        bin_folder("node"),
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
