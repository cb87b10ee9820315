"""The base class that sets a tool up against the scripted model and takes turns in it.

`segue selftest` and the tests of the real CLIs share the drivers. No other command imports them.
"""

import os
import subprocess
from abc import ABC, abstractmethod
from pathlib import Path
from typing import ClassVar

from segue.scripted.model import ScriptedModel
from segue.scripted.script import Call

TURN_SECONDS = 180  # on a busy machine, the slowest tool needs half of this


class CliError(Exception):
    """A headless run failed. The message holds all that the program printed."""


class Driver(ABC):
    """One tool, set up to talk to the scripted model. Creating a driver overwrites the tool's settings in `home`.

    `home` must be a throwaway folder, and the process's environment must already point to it.
    """

    system_settings: ClassVar[tuple[str, ...]] = ()
    """Glob patterns of the settings that the tool reads from outside the home, on Linux and on macOS."""

    interpreter: ClassVar[str] = "node"
    """The program that the tool may need on the PATH."""

    def __init__(self, home: Path, workspace: Path, model: ScriptedModel) -> None:
        self.home = home
        self.workspace = workspace
        self.model = model
        self.variables = self.configure()

    @classmethod
    def for_version(cls, version: str) -> "type[Driver]":
        """Return the driver for one version of the tool's program."""
        return cls

    @abstractmethod
    def configure(self) -> dict[str, str]:
        """Write the tool's settings into the home, and return the environment variables that the tool needs."""

    @abstractmethod
    def shell(self, command: str) -> Call:
        """Return the call with which this tool's model runs a shell command."""

    @abstractmethod
    def run(self, prompt: str) -> str:
        """Take the first turn of a new conversation, and return the conversation's id."""

    @abstractmethod
    def resume(self, id: str, prompt: str) -> None:
        """Take one more turn in a conversation."""

    @property
    def env(self) -> dict[str, str]:
        """The whole environment of the tool's program."""
        return os.environ | self.variables

    def save(self, name: str, text: str) -> None:
        """Write a file, named relative to the home."""
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")

    def execute(self, *argv: str | Path, stdin: str = "") -> str:
        """Run a command to its end in the workspace, and return its output. Raises CliError if the command fails."""
        done = subprocess.run(
            argv,
            input=stdin,
            env=self.env,
            cwd=self.workspace,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=TURN_SECONDS,
        )
        if done.returncode:
            raise CliError(f"{argv[0]} exited {done.returncode}\n{done.stdout}\n{done.stderr}")
        return done.stdout
