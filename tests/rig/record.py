"""Play each scenario in a real CLI and keep what it stored as tests/fixtures/TOOL/SCENARIO, a home folder."""

import importlib
import platform
import re
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

from tests.rig.clis import driver
from tests.rig.machine import ROOT, end_processes, why_unable
from tests.rig.model import ScriptedModel

FIXTURES = ROOT / "tests/fixtures"


def record(tool: str) -> None:
    scenarios = importlib.import_module(f"tests.rig.scenarios.{tool}")
    recorded = {}
    for scenario in scenarios.SCENARIOS:
        name = scenario.__name__.replace("_", "-")
        print(f"Recording {tool}/{name}", file=sys.stderr)
        with tempfile.TemporaryDirectory(dir="/tmp") as stage:
            home = _play(tool, scenario, Path(stage))
            files = {_unstage(name, stage): _unstage(text, stage) for name, text in _read(home, scenarios)}
        assert files, f"{tool} stored nothing in {scenarios.STORE}"
        recorded |= {Path(name, path): text for path, text in scenarios.trim(files).items()}

    # Only now, so that a scenario that fails leaves the old fixtures whole.
    shutil.rmtree(FIXTURES / tool, ignore_errors=True)
    for path, text in recorded.items():
        (FIXTURES / tool / path).parent.mkdir(parents=True, exist_ok=True)
        (FIXTURES / tool / path).write_bytes(text.encode())


def _play(tool, scenario, stage):
    home, workspace = stage / "home/dev", stage / "home/dev/project"
    workspace.mkdir(parents=True)
    (workspace / "README.md").write_text("# Project\n")
    git = ["git", "-C", workspace, "-c", "user.name=Dev", "-c", "user.email=dev@example.com"]
    for command in (["init", "-q", "-b", "main"], ["add", "."], ["commit", "-q", "-m", "Start"]):
        subprocess.run([*git, *command], check=True)
    with ScriptedModel() as model:
        try:
            scenario(driver(tool)(home, workspace, model))
        finally:
            end_processes(home)
    assert not model.refusals, model.refusals
    assert not model.steps, f"{tool} never asked for {model.steps}"
    return home


def _read(home, scenarios):
    for pattern in scenarios.STORE:
        for path in sorted(filter(Path.is_file, home.glob(pattern))):
            if path.suffix == ".db":
                yield f"{path.relative_to(home)}.sql", _dump(path, scenarios.TABLES)
            else:
                yield str(path.relative_to(home)), path.read_bytes().decode()


def _dump(path, tables):
    """The tables that the scenarios name in `TABLES`, as SQL. `support.recorded` makes a database of it again."""
    with closing(sqlite3.connect(path)) as database:
        wanted = re.compile(rf"(CREATE TABLE|INSERT INTO|CREATE .*INDEX \S+ ON) [`\"]?({'|'.join(tables)})\b")
        return "".join(f"{statement}\n" for statement in database.iterdump() if wanted.match(statement))


def _unstage(text, stage):
    """Take out this machine's kernel version and paths, also where a tool has turned one into a folder's name."""
    # Some tools keep an underscore, and some drop the dash in front.
    dashed = re.sub("[^a-zA-Z0-9]", "[-_]", stage.lstrip("/"))
    text = re.sub(f"-{dashed}|{dashed}-", "", text)
    text = text.replace(quote(stage, safe=""), "")
    for private, public in [(stage, ""), (f"{ROOT}/", "/opt/segue/"), (platform.release(), "6.0.0")]:
        text = text.replace(private, public)
    return text


if __name__ == "__main__":
    for tool in sys.argv[1:]:
        if reason := why_unable(tool):
            sys.exit(reason)
        record(tool)
