"""What becomes of files and commits in a run. A shell script stands in for the builder."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import segue
from segue.core.processes import known_as
from tests.rig.machine import wait_until
from tests.support import git, run, run_json

AGENT = r"""#!/bin/sh
case "$*" in *--tools=Read*) echo '{"type": "result", "result": "{\"verdict\": \"pass\", \"findings\": []}"}'
    exit
esac
cat > ~/prompt; echo . >> ~/turns; TURN=$(wc -l < ~/turns) TASK=${PWD##*-} sh ~/build.sh >&2
echo '{"type": "result", "result": "Done"}'
"""


@pytest.fixture
def builder(project, home, monkeypatch):
    """`builder(script, gate, more settings)` sets the scene."""
    (home / "claude").write_text(AGENT)
    (home / "claude").chmod(0o755)
    monkeypatch.setenv("PATH", f"{home}:{os.environ['PATH']}")
    (home / ".gitconfig").write_text("[user]\nname = a\nemail = a@example.com\n[protocol.file]\nallow = always")

    def set_up(script, gate="true", more=""):
        (home / "build.sh").write_text(script)
        settings = f"[gate]\ntest = {json.dumps(gate)}\n[run]\nmerge_after_own_review = true\n{more}"
        (project / "segue.toml").write_text(settings)

    return set_up


def plan(project, *ids):
    tasks = (f'[[task]]\nid = "{id}"\nprompt = "Do {id}"\nscope = "{id}.txt"\n' for id in ids)
    (project / "plan.toml").write_text("".join(tasks))


def commit(project, name, text="theirs"):
    (project / name).write_text(text)
    git(project, "add", name)
    git(project, "commit", "-qm", "The user's")


def test_a_secret_from_the_set_up_stays_out_of_git_though_it_is_no_longer_ignored(builder, project):
    builder("echo dist > .gitignore", "test -f .env", 'setup = "echo hush > .env; echo hush >> app.py"')
    result = segue.run("Do")
    assert (result.status, "app.py" in result.warnings[0]) == ("done", True)
    assert "hush" not in git(project, "log", "--all", "-p")


def test_ignored_files_that_a_builder_wrote_outlive_the_worktree(builder, project):
    builder("mkdir generated; echo mine > generated/x; echo dep >> lock; echo 2 > app.py", more='setup = "touch lock"')
    (warning,) = segue.run("Do").warnings
    shelf = Path(warning.split()[-1].rstrip("."))
    assert ((shelf / "generated/x").read_text(), (shelf / "lock").read_text()) == ("mine\n", "dep\n")


def test_work_in_a_submodule_blocks_the_task_and_is_kept(builder, project, home):
    git(home, "clone", "-q", str(project), "library")
    git(project, "submodule", "-q", "add", str(home / "library"), "library")
    git(project, "commit", "-qm", "Add it")
    builder("cd library; echo mended > app.py; git commit -qam Mend", more='setup = "git submodule update --init"')
    (task,) = segue.run("Do").tasks
    assert ("submodule library" in task.reason, Path(task.worktree, "library/app.py").read_text()) == (True, "mended\n")


def test_any_shape_of_change_out_of_scope_is_undone(builder, project):
    builder(
        "[ $TURN = 1 ] && { rm -r app.py src/build; mkdir app.py; touch app.py/x src/build; }; echo 2 > src/main.py"
    )
    result = segue.run("Do", scope=["main.py"], cwd=project / "src")
    assert git(project, "diff", "--name-only", "HEAD", result.branch).split() == ["src/main.py"]


def test_a_commit_put_on_the_run_s_branch_is_not_merged(builder, project):
    stray = "git switch -q $(git branch --show-current | sed s/-task//); touch stray; git add .; git commit -qm Own"
    builder(f"[ $TURN = 1 ] && {{ {stray}; }}; echo 2 > app.py")
    result = segue.run("Do", scope=["app.py"], merge=True)
    assert ("has not checked" in result.tasks[0].reason, result.merged) == (True, False)
    git(project, "branch", "-m", result.branch, "kept")
    assert (segue.go().merged, (project / "stray").exists()) == (True, False)


def test_a_merge_into_a_branch_that_has_moved_is_gated_and_overwrites_nothing(builder, project):
    builder("echo agent > x", "! test -f x -a -f y")
    segue.run("Do")
    commit(project, "y")
    assert "The gate fails on its merge" in segue.go(merge=True).reason
    git(project, "reset", "-q", "--keep", "HEAD~")
    commit(project, ".gitignore", "x")
    (project / "x").write_text("mine")
    assert (segue.go().merged, (project / "x").read_text()) == (False, "mine")
    (project / "x").unlink()
    assert (segue.go().merged, (project / "x").read_text()) == (True, "agent\n")


def test_the_user_s_commit_on_a_task_s_branch_is_kept_and_named(builder, project):
    builder("echo 2 > app.py", "false", "rounds = 1")
    (task,) = segue.run("Do").tasks
    commit(Path(task.worktree), "mine")
    git(project, "worktree", "remove", task.worktree)
    assert "no builder made" in segue.go().warnings[-1]
    assert "The user's" in git(project, "log", "--all")


def test_a_task_added_to_a_finished_plan_is_the_only_one_built(builder, project, home):
    builder("echo 1 > $TASK.txt")
    plan(project, "a")
    run_json("go", "--detach", "--merge")
    first = run_json("status", "--wait")["run"]
    git(project, "branch", "-d", first["branch"])
    assert (first["merged"], segue.go().id) == (True, first["id"])
    plan(project, "a", "b")
    assert not segue.go().merged
    assert (segue.go(merge=True).merged, (project / "b.txt").exists(), (home / "turns").read_text()) == (
        True,
        True,
        ".\n" * 2,
    )


def test_an_earlier_run_is_named_and_can_be_taken_up(builder, project):
    builder("[ $TURN = 1 ] || echo 2 > app.py", more="rounds = 1")
    first = segue.run("One")
    assert f"segue go {first.id}" in segue.run("Two").warnings[0]
    assert segue.go(first.id[-6:])[:2] == (first.id, "done")


def test_a_silent_agent_is_a_stall(builder, project):
    builder("sleep 60", more="stall_minutes = 0.01")
    assert [step.outcome for step in segue.run("Do").tasks[0].steps] == ["stall"]


def test_an_agent_whose_keeper_is_killed_is_ended_too(builder, project, home):
    builder("echo $$ > ~/pid; kill -9 $(cut -d' ' -f4 /proc/$PPID/stat); exec sleep 60")
    assert [step.outcome for step in segue.run("Do").tasks[0].steps] == ["crash"]
    wait_until(lambda: not known_as(int((home / "pid").read_text())), lambda: "it is still running", 20)


def test_ctrl_c_reports_the_stopped_run(builder, project, home):
    builder("touch ~/began; sleep 60")
    command = [sys.executable, "-m", "segue", "run", "Do", "--json"]
    hears = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, **hears) as process:
        wait_until((home / "began").exists, segue.run_status)
        assert run("status", "--wait", "0.1").returncode == 1
        process.send_signal(signal.SIGINT)
        assert json.load(process.stdout)["data"]["status"] == "stopped"
    assert (process.returncode, segue.lease_show().state) == (130, "absent")


def test_a_guard_pattern_that_the_hook_could_not_read_is_refused_first(builder):
    builder("echo 2 > app.py", more='[guard]\ndeny = ["echo \'x"]')
    assert "quote that is not closed" in run_json("run", "Do", status=1)["message"]


def test_a_runner_that_was_never_tried_for_real_is_named(builder, monkeypatch):
    monkeypatch.setattr("segue.tools.claude.runner.ClaudeRunner.is_verified", False)
    builder("echo 2 > app.py")
    assert "not been tried in the real tool" in segue.run("Do").warnings[0]


def test_a_run_s_id_is_matched_in_any_letter_case(builder):
    builder("echo 2 > app.py")
    first = segue.run("One")
    assert segue.go(first.branch.upper()).id == first.id
