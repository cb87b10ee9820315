"""What only OpenCode's own program should do: change its database."""

import os
import re
import subprocess
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from segue.core.coerce import as_dict, as_text
from segue.core.errors import SegueError, cause
from segue.core.jsonl import loads

PATIENCE = 120  # seconds; version 2 may first take over all of version 1's conversations
COLOURS = re.compile(r"\x1b\[[0-9;]*m")


class Program:
    def __init__(self, path: str, database: Path) -> None:
        self.path, self.database = os.path.abspath(path), database

    @cached_property
    def is_version_1(self) -> bool:
        said = self._run("--version")
        if not (version := re.search(r"(\d+)\.\d+\.\d+", said)):
            message = f"Cannot tell OpenCode's version from what {self.path} --version prints."
            raise SegueError("tool_unavailable", message, "Install OpenCode 1 or 2.")
        return version[1] == "1"

    def import_file(self, file: Path, workspace: str) -> None:
        if self.is_version_1:
            said = self._run("import", str(file), folder=workspace)
        else:
            said = self._run("session", "import", "--standalone", str(file), "--directory", workspace, folder=workspace)
        if "Imported session" not in said:  # some refusals exit with 0
            raise _failure("it did not import the copy")

    def delete(self, session_id: str) -> None:
        self._run("session", "delete", *([] if self.is_version_1 else ["--standalone"]), session_id)

    def configured_model(self, workspace: str) -> str:
        """Version 1's model for new conversations, as `provider/model`. Empty if its settings name none."""
        with suppress(SegueError):
            return as_text(as_dict(loads(self._run("debug", "config", folder=workspace))).get("model"))
        return ""

    def _run(self, *arguments: str, folder: str | None = None) -> str:
        folder = folder or str(Path.home())
        environment = os.environ | {
            "OPENCODE_DB": str(self.database),
            "OPENCODE_DISABLE_AUTOUPDATE": "1",
            "OPENCODE_DISABLE_MODELS_FETCH": "1",
            "PWD": folder,  # which it trusts over the real folder
        }
        try:
            done = subprocess.run(
                [self.path, *arguments],
                cwd=folder,
                env=environment,
                input=b"",
                capture_output=True,
                timeout=PATIENCE,
                umask=0o077 if os.name == "posix" else -1,  # for a database that it has yet to make
            )
        except subprocess.TimeoutExpired:
            raise _failure(f"it did not finish in {PATIENCE} seconds") from None
        except OSError as error:
            raise SegueError(
                "tool_unavailable", f"Cannot start OpenCode: {cause(error)}", "Install it again."
            ) from None
        if done.returncode:
            said = COLOURS.sub("", (done.stderr or done.stdout).decode(errors="replace"))
            raise _failure(" ".join(said.split())[:300] or f"it exited with {done.returncode}")
        return done.stdout.decode(errors="replace")


def _failure(why: str) -> SegueError:
    hint = "See that opencode itself starts. An agent's sandbox may forbid it: run this in your own terminal."
    return SegueError("write_failed", f"The opencode program failed: {why.rstrip('.')}.", hint)
