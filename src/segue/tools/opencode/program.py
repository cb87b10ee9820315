"""Run the `opencode` program. Only that program may change OpenCode's database."""

import os
import re
import subprocess
from functools import cached_property
from pathlib import Path

from segue.core.coerce import as_dict, as_text
from segue.core.errors import SegueError, cause
from segue.core.jsonl import loads
from segue.core.system import is_windows, startable
from segue.tools.opencode.store import OpenCodeStore

TIMEOUT = 120  # seconds; version 2 may first take over all of version 1's conversations
COLOURS = re.compile(r"\x1b\[[0-9;]*m")
MAX_ERROR_LENGTH = 300


class Program:
    """The `opencode` program at `path`, or a fork's program, working on the database of `store`."""

    def __init__(self, path: str, store: OpenCodeStore) -> None:
        self.path = os.path.abspath(path)
        self.database = store.database
        self.product = store.product

    @cached_property
    def is_version_1(self) -> bool:
        """Whether the program is version 1. Raises `tool_unavailable` if it prints no version."""
        if not self.product.has_version_2:
            return True
        version = re.search(r"(?P<major>\d+)\.\d+\.\d+", self._run("--version"))
        if not version:
            message = f"Cannot tell OpenCode's version from what {self.path} --version prints."
            raise SegueError("tool_unavailable", message, "Install OpenCode 1 or 2.")
        return version["major"] == "1"

    def import_file(self, file: Path, workspace: str) -> None:
        """Import a document as a conversation in `workspace`. Raises `write_failed` if OpenCode refuses."""
        if self.is_version_1:
            arguments = ["import", str(file)]
        else:
            arguments = ["session", "import", "--standalone", str(file), "--directory", workspace]
        output = self._run(*arguments, folder=workspace)
        if "Imported session" not in output:  # some refusals exit with 0
            raise self._failure("it did not import the copy")

    def delete(self, session_id: str) -> None:
        """Delete a conversation from this version's tables."""
        if self.is_version_1:
            self._run("session", "delete", session_id)
        else:
            self._run("session", "delete", "--standalone", session_id)

    def configured_model(self, workspace: str) -> str:
        """Return version 1's model for new conversations, as `provider/model`. Empty if its settings name none."""
        try:
            output = self._run("debug", "config", folder=workspace)
        except SegueError:
            return ""
        config = as_dict(loads(output))
        return as_text(config.get("model"))

    def _run(self, *arguments: str, folder: str | None = None) -> str:
        """Run the program in `folder` or the home folder, and return its output. Any failure is a SegueError."""
        folder = folder or str(Path.home())
        environment = os.environ | {
            **self.product.launch_variables,
            **self.product.import_variables,
            self.product.variable("DB"): str(self.database),
            self.product.variable("DISABLE_AUTOUPDATE"): "1",
            self.product.variable("DISABLE_MODELS_FETCH"): "1",
            "PWD": folder,  # OpenCode trusts this over the real folder
        }
        try:
            finished = subprocess.run(
                startable([self.path, *arguments]),
                cwd=folder,
                env=environment,
                input=b"",
                capture_output=True,
                timeout=TIMEOUT,
                umask=-1 if is_windows() else 0o077,  # keeps a new database private
            )
        except subprocess.TimeoutExpired:
            raise self._failure(f"it did not finish in {TIMEOUT} seconds") from None
        except OSError as error:
            message = f"Cannot start {self.product.label}: {cause(error)}"
            raise SegueError("tool_unavailable", message, "Install it again.") from None
        if finished.returncode:
            reason = _one_line(finished.stderr or finished.stdout)
            raise self._failure(reason or f"it exited with {finished.returncode}")
        return finished.stdout.decode(errors="replace")

    def _failure(self, reason: str) -> SegueError:
        name = self.product.name
        hint = f"Check that {name} itself starts. An agent's sandbox may forbid it: run this in your own terminal."
        return SegueError("write_failed", f"The {name} program failed: {reason.rstrip('.')}.", hint)


def _one_line(output: bytes) -> str:
    """Shorten the program's output to one line without colours."""
    plain = COLOURS.sub("", output.decode(errors="replace"))
    return " ".join(plain.split())[:MAX_ERROR_LENGTH]
