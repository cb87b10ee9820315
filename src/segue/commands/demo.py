"""Show Segue at work in a temporary home, where it can harm nothing."""

import json
import os
import shlex
import subprocess
import sys
import tempfile
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

from segue.conversation.labels import short_id
from segue.core.errors import SegueError

HOME_VARIABLES = ("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "TMPDIR")
KEPT_VARIABLES = ("PYTHONPATH", "SYSTEMROOT", "TZ")


class DemoStep(NamedTuple):
    """One command of the demo, and what it printed."""

    command: str
    output: str


def demo() -> list[DemoStep]:
    """Copy the bundled conversation in a temporary home. Each command runs in a process that knows no other home."""
    script = json.loads(files(__package__).joinpath("demo.json").read_text(encoding="utf-8"))
    with tempfile.TemporaryDirectory(prefix="segue-demo-") as folder:
        home = Path(folder).resolve()
        workspace = home / "shop"
        _fill_home(home, workspace, script)

        listed = _run_segue(workspace, "list")
        switched = _run_segue(workspace, "to", script["target"])
        copies = _run_segue(workspace, "list", "--tool", script["target"], "--json")
        copy_id = json.loads(copies.output)["data"]["conversations"][0]["id"]
        return [listed, switched, _run_segue(workspace, "show", short_id(copy_id))]


def _fill_home(home: Path, workspace: Path, script: dict[str, Any]) -> None:
    """Make the workspace, the target tool's empty store and the source conversation."""
    workspace.mkdir()
    (home / script["target_store"]).mkdir()
    source = home / script["source_file"]
    source.parent.mkdir(parents=True)
    records = [record | {"cwd": str(workspace)} for record in script["records"]]
    source.write_text("".join(json.dumps(record) + "\n" for record in records))


def _run_segue(workspace: Path, *words: str) -> DemoStep:
    """Run a command in `workspace`, with its parent folder as the home."""
    environment = dict.fromkeys(HOME_VARIABLES, str(workspace.parent))
    environment["PATH"] = ""  # the target tool may be installed, but without a PATH it is never started
    environment |= {name: os.environ[name] for name in KEPT_VARIABLES if name in os.environ}

    command = [sys.executable, "-P", "-m", "segue", *words]
    process = subprocess.run(command, cwd=workspace, env=environment, input=b"", capture_output=True)
    if process.returncode:
        raise SegueError("write_failed", f"The demo failed: {process.stderr.decode(errors='replace').strip()}")
    return DemoStep(command=shlex.join(["segue", *words]), output=process.stdout.decode(errors="replace"))
