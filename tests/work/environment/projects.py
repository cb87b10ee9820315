"""What the tests of worktrees' environments share."""

import json

import segue
from tests.support import git

# The first turn breaks the code, and the second fixes it.
BREAK_THEN_FIX_PY = """\
file=$(git ls-files '*shop/__init__.py')
if [ $TURN = 1 ]; then echo 'PRICE = 22' >> $file; else echo 'PRICE = 1' >> $file; fi"""
BREAK_THEN_FIX_JS = """\
file=packages/price/index.js
if [ $TURN = 1 ]; then echo 'module.exports = 2' >> $file; else echo 'module.exports = 1' >> $file; fi"""


def write_files(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def commit_with_gate(team, command, more=""):
    settings = f'participants = ["claude", "pi"]\n[gate]\ntest = {json.dumps(command)}\n[run]\n{more}\n'
    (team.project / "segue.toml").write_text(settings)
    git(team.project, "add", "--all")
    git(team.project, "commit", "-qm", "Add the project")


def fingerprint(folder):
    """Return what would show any change to the files below `folder`."""
    return {path: (path.lstat().st_mtime_ns, path.lstat().st_size) for path in folder.rglob("*")}


def assert_gate_follows_the_builder(team, command, script, installed):
    """Run a builder that breaks the code and then fixes it. `installed` is the user's folder, which must not change."""
    commit_with_gate(team, command)
    team.builds(script)
    before = fingerprint(installed)

    run = segue.run("Change the price", merge=True)

    (task,) = run.tasks
    assert (run.status, task.reason, task.round, run.merged) == ("done", "", 2, True), (task.reason, task.gate)
    assert run.warnings == []
    assert "The gate failed" in team.told("claude", "build")
    assert fingerprint(installed) == before
