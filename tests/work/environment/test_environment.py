"""A worktree's checks use the worktree's code. These installs are made by hand, so that the tests are quick."""

import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import pytest

import segue
from segue.work.environment.commands import could_not_start
from segue.work.environment.copying import move_paths
from tests.support import git
from tests.work.environment.projects import (
    BREAK_THEN_FIX_JS,
    BREAK_THEN_FIX_PY,
    assert_gate_follows_the_builder,
    commit_with_gate,
    write_files,
)

CHECK = "import shop; assert shop.PRICE == 1"
needs_node = pytest.mark.skipif(not shutil.which("node", path="/usr/bin:/bin"), reason="needs Node")


@pytest.fixture(autouse=True)
def without_the_tests_own_virtualenv(home, monkeypatch):
    """It is on the PATH, so a Python project's worktree would get a copy of it."""
    monkeypatch.setenv("PATH", f"{home}:/usr/bin:/bin")


def install_editable(project, virtualenv):
    """Make a virtualenv with a .pth file and a console script, as `pip install -e .` does."""
    files = {"pyproject.toml": "", "src/shop/__init__.py": "PRICE = 1\n", ".gitignore": ".venv\n__pycache__\n"}
    write_files(project, files)
    venv.create(virtualenv, symlinks=True)
    (packages,) = virtualenv.glob("lib/*/site-packages")
    write_files(packages, {"build/__init__.py": ""})  # it only shares its name with the project's src/build
    (packages / "shop.pth").write_text(f"{project}/src\n")
    (virtualenv / "bin/check").write_text(f"#!{virtualenv}/bin/python\n{CHECK}\n")
    (virtualenv / "bin/check").chmod(0o755)


def link_workspace(project):
    """Link a workspace package into node_modules, as npm does."""
    files = {
        "package.json": "{}",
        "packages/price/package.json": '{"name": "price"}',
        "packages/price/index.js": "module.exports = 1\n",
        "test.js": "if (require('price') !== 1) process.exit(1)",
        ".gitignore": "node_modules\n",
    }
    write_files(project, files)
    (project / "node_modules").mkdir()
    (project / "node_modules/price").symlink_to("../packages/price")


def test_an_active_virtualenv_is_copied_for_the_gate_and_the_builder(team, monkeypatch):
    virtualenv = team.home / "virtualenv"
    install_editable(team.project, virtualenv)
    monkeypatch.setenv("VIRTUAL_ENV", str(virtualenv))
    monkeypatch.setenv("PATH", f"{virtualenv}/bin:{os.environ['PATH']}")
    script = f'{BREAK_THEN_FIX_PY}\ncheck; echo $? >> ~/seen; echo "#" >> $VIRTUAL_ENV/bin/check'
    assert_gate_follows_the_builder(team, "check", script, virtualenv)
    assert (team.home / "seen").read_text().split() == ["1", "0"]


def test_a_python_that_cannot_be_copied_searches_the_worktree_first(team):
    virtualenv = team.home / "like-conda"
    install_editable(team.project, virtualenv)
    assert_gate_follows_the_builder(team, "~/like-conda/bin/check", BREAK_THEN_FIX_PY, virtualenv)


def test_a_claimed_task_and_its_host_get_the_environment_too(team):
    install_editable(team.project, team.project / ".venv")
    commit_with_gate(team, ".venv/bin/check")
    (team.project / ".segue").mkdir()
    (team.project / ".segue/plan.toml").write_text('[[task]]\nid = "a"\nprompt = "Do"\n')
    worktree = Path(segue.task_claim("a").task.worktree)
    (worktree / "src/shop/__init__.py").write_text("PRICE = 22\n")
    assert segue.gate(cwd=worktree).status == "failed"
    task = segue.task_done("a").task
    assert task.problem == "The gate failed.", task.reason


@needs_node
def test_a_workspace_package_is_the_worktree_s(team):
    link_workspace(team.project)
    script = f"{BREAK_THEN_FIX_JS}\necho changed > node_modules/.package-lock.json"
    assert_gate_follows_the_builder(team, "node test.js", script, team.project / "node_modules")


@needs_node
def test_a_deleted_workspace_package_is_not_found_in_the_checkout(team):
    link_workspace(team.project)
    commit_with_gate(team, "node test.js", "rounds = 1")
    team.builds("rm -r packages/price")
    run = segue.run("Do", merge=True)
    assert (run.tasks[0].gate.status, run.merged) == ("failed", False)


def test_a_local_package_that_was_installed_as_a_copy_is_not_merged(team):
    files = {"package.json": '{"dependencies": {"price": "file:price"}}', "price/index.js": "1", ".gitignore": "node_*"}
    write_files(team.project, files | {"node_modules/price/index.js": "1"})
    commit_with_gate(team, "true")
    team.builds("echo 2 > price/index.js")
    run = segue.run("Do", merge=True)
    assert (run.status, run.merged) == ("blocked", False)
    assert "node_modules/price is an old copy of price" in run.tasks[0].reason


def test_a_setup_that_links_the_user_s_modules_is_refused_before_any_builder(team):
    link_workspace(team.project)
    commit_with_gate(team, "true", 'setup = "ln -s ../../../node_modules ."')
    (task,) = segue.run("Do").tasks
    assert "cannot make sure" in task.reason
    assert team.calls() == []


def test_a_command_that_names_the_checkout_is_refused_unless_the_user_vouches_for_it(team):
    commit_with_gate(team, f"test -f {team.project}/app.py")
    assert "names your checkout" in segue.run("Do").tasks[0].reason
    commit_with_gate(team, f"test -f {team.project}/app.py", "verify_environment = false")
    assert segue.go().status == "done"


def test_a_command_that_cannot_start_stops_the_run_before_any_builder(team):
    commit_with_gate(team, "no-such-runner")
    run = segue.run("Do")
    assert (run.status, team.calls()) == ("blocked", [])
    assert "`no-such-runner`, cannot start" in run.tasks[0].reason
    assert "under [gate]" in run.tasks[0].reason


def test_tests_that_were_red_are_reported_and_the_run_goes_on(team):
    commit_with_gate(team, "test -f task.txt")
    run = segue.run("Do")
    assert (run.status, run.warnings[0].partition(". ")[0]) == ("done", "`test -f task.txt` fails before any change")
    assert "failed before the run began: test -f task.txt" in team.told("claude", "build")


def test_copied_files_reach_the_checks_and_no_commit(team):
    commit_with_gate(team, "grep -q hush .env", 'copy_files = [".env", "missing/*"]')
    (team.project / ".env").write_text("hush")
    team.builds("echo > .gitignore")
    run = segue.run("Do")
    assert (run.status, run.warnings) == ("done", ["No file matches these patterns of copy_files: missing/*"])
    assert ".env" not in git(team.project, "ls-tree", "--name-only", run.branch).split()


@pytest.mark.parametrize("pattern", ["../secret", "/etc/hosts", "", "a**"])
def test_copy_files_stays_in_the_repository(team, pattern):
    commit_with_gate(team, "true", f'copy_files = ["{pattern}"]')
    with pytest.raises(segue.SegueError, match="must name files in the repository"):
        segue.run("Do")


@pytest.mark.parametrize(
    ("text", "moved"),
    [
        ("/my/app/src", "/my/app/tree/src"),
        ("#!/my/app/.venv/bin/python", "#!/my/app/tree/.venv/bin/python"),
        ('"file:///my/app"', '"file:///my/app/tree"'),
        ("/my/app/tree/src", "/my/app/tree/src"),
        ("/my/app-2/src:/other/my/app", "/my/app-2/src:/other/my/app"),
    ],
)
def test_only_whole_paths_move(text, moved):
    assert move_paths(text, {"/my/app": "/my/app/tree"}) == moved


def test_a_missing_module_differs_from_a_failing_import():
    def output(*arguments):
        return subprocess.run([sys.executable, *arguments], capture_output=True, text=True).stderr

    assert could_not_start(output("-m", "no_such_runner"))
    assert not could_not_start(output("-c", "import no_such_module"))


def test_init_uses_the_virtualenv_and_doctor_names_a_command_that_cannot_start(project):
    write_files(project, {"pytest.ini": "", ".venv/pyvenv.cfg": "", ".venv/bin/pytest": "", ".env": ""})
    (project / ".venv/bin/pytest").chmod(0o755)
    preview = segue.init()
    assert (preview.gate, "setup" in preview.text) == ({"test": ".venv/bin/pytest"}, False)
    assert 'copy_files = [".env"]' in preview.warnings[0]

    (project / "segue.toml").write_text('[gate]\ntest = "no-such-runner -q"\n')
    (check,) = [check for check in segue.doctor(["devin"]).checks if check.name == "gate"]
    assert (check.status, check.fix) == ("fail", 'Set test = ".venv/bin/pytest" under [gate].')


def test_init_proposes_a_setup_where_nothing_is_installed(project):
    write_files(project, {"package.json": '{"scripts": {"test": "tape"}}', "package-lock.json": "{}"})
    assert '[run]\nsetup = "npm ci"' in segue.init().text
