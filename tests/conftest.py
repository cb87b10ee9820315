"""Every test runs in a throwaway home with a cleared environment, so that none can reach a real store."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from segue.core.paths import XDG
from tests.rig import windows
from tests.support import git

pytest_plugins = [
    "tests.rig.fixtures",
    "tests.rig.services.jira",
    "tests.rig.services.devin",
    "tests.rig.services.forges",
    "tests.context.planted",
    "tests.work.team",
]

KEPT_VARIABLES = {"CI", "PYTEST_CURRENT_TEST", *windows.SYSTEM_VARIABLES}

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=150)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    home, scratch = tmp_path.resolve() / "home", tmp_path.resolve() / "tmp"
    home.mkdir()
    scratch.mkdir()
    for name in set(os.environ) - KEPT_VARIABLES:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("TMPDIR", str(scratch))
    monkeypatch.setenv("LANG", "C.UTF-8")
    monkeypatch.setenv("PATH", os.pathsep.join([str(Path(sys.executable).parent), "/usr/bin", "/bin"]))
    if sys.platform == "darwin":  # the tests name Segue's folders as they are on Linux
        for kind, folder in XDG.items():
            monkeypatch.setenv(f"XDG_{kind.upper()}_HOME", str(home / folder))
    if sys.platform == "win32":
        for name, value in windows.variables(home, scratch).items():
            monkeypatch.setenv(name, value)
    monkeypatch.chdir(scratch)
    assert Path.home() == home
    return home


@pytest.fixture
def workspace(home):
    path = home.parent / "project"
    if sys.platform == "win32":  # the tests have no git there
        (path / ".git").mkdir(parents=True)
        (path / ".git/HEAD").write_text("ref: refs/heads/main\n")
    else:
        subprocess.run(["git", "init", "-q", "-b", "main", path], check=True)
    return path


@pytest.fixture
def project(workspace, monkeypatch):
    """The workspace as the current folder, with Segue set up and one commit."""
    (workspace / "segue.toml").write_text('participants = ["claude", "codex"]\n')
    (workspace / ".gitignore").write_text("generated/\n.env\n")
    (workspace / "src/build").mkdir(parents=True)
    for name in ("app.py", "src/main.py", "src/build/rules.py"):
        (workspace / name).write_text("committed\n")
    git(workspace, "add", ".")
    git(workspace, "commit", "-qm", "Start")
    monkeypatch.chdir(workspace)
    return workspace
