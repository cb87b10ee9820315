import json
import os

import pytest

import segue
from segue.core.workcopy import WorkCopy
from segue.work.agents.supervising import Watch, supervise
from segue.work.checking.verdicts import read_answer
from segue.work.worktree import Worktree
from tests.support import git, run, snapshot


def set_gate(project, more="", **commands):
    (project / "segue.toml").write_text(
        "[gate]\n" + "".join(f"{k} = {json.dumps(v)}\n" for k, v in commands.items()) + more
    )


def test_no_commands_is_unchecked_and_no_pass(project):
    assert (segue.gate().status, run("gate").returncode) == ("unchecked", 1)


def test_a_missing_or_slow_command_fails_and_shows_its_output_redacted(project):
    secret = "ghp_" + "aB3dE6gH9" * 4
    set_gate(
        project,
        "[run]\ngate_minutes = 0.02",
        test="sleep 60",
        lint="no-such-linter",
        typecheck=f"echo {secret} >&2; false",
    )
    test, lint, typecheck = (result := segue.gate()).checks
    assert (result.status, "timed out" in test.output, "not found" in lint.output) == ("failed", True, True)
    assert typecheck.output.startswith("<REDACTED")


def test_the_result_is_bound_to_the_tree_and_nothing_is_written(project):
    clean = segue.gate().tree
    assert clean == git(project, "rev-parse", "HEAD^{tree}").strip()
    (project / "new.py").write_text("new")
    before = snapshot(project)
    assert (segue.gate().tree != clean, snapshot(project)) == (True, before)


def test_the_variants(project):
    set_gate(project, test="echo pytest", lint="false")
    (project / "src/test_a b.py").touch()
    assert segue.gate().status == "failed"
    assert [each.command for each in segue.gate("baseline").checks] == ["echo pytest"]
    assert segue.gate("incremental").checks[0].command == "echo pytest './src/test_a b.py'"
    assert segue.gate("files", ["$(x).py"], cwd=project / "src").checks[0].command == "echo pytest './src/$(x).py'"


def test_a_builder_cannot_change_the_gate_or_turn_git_on_the_user_s_files(project):
    set_gate(project, test="false")
    head, worktree = git(project, "rev-parse", "HEAD").strip(), Worktree(WorkCopy.at(project), "one", "segue/one")
    worktree.create(head)
    set_gate(worktree.path, test="true")
    assert segue.gate(cwd=worktree.path).status == "failed"
    (worktree.path / ".git").unlink()
    worktree.restore(head)
    assert ("false" in (project / "segue.toml").read_text(), git(project, "branch", "--show-current").strip()) == (
        True,
        "main",
    )


def test_a_daemon_does_not_outlive_its_check(project, home):
    set_gate(project, test=f"setsid sh -c 'echo $$ > {home}/pid; exec sleep 60' & until [ -s {home}/pid ]; do :; done")
    assert segue.gate().status == "passed"
    with pytest.raises(ProcessLookupError):
        os.kill(int((home / "pid").read_text()), 0)


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        ('Here:\n```json\n{"verdict": "pass", "findings": []}\n```', "pass"),
        ('{"findings": [{"severity": "high", "message": "x", "line": "3"}], "verdict": "pass"}', "block"),
        ('{"verdict": "pass"}', None),
        ('{"verdict": "pass", "findings": [', None),
        ('{"verdict": "block", "findings": []} or {"verdict": "pass", "findings": []}', None),
        ("verdict: pass", None),
    ],
)
def test_only_a_clear_answer_is_a_verdict(text, verdict):
    assert getattr(read_answer(text), "verdict", None) == verdict


def test_a_stopped_command_has_time_to_save_though_its_launcher_dies_at_once(home):
    inner = "trap 'sleep 0.3; touch saved; exit' TERM; touch began; while :; do sleep 0.05; done"
    supervise(["sh", "-c", 'sh -c "$0" & wait', inner], home, bool, Watch((home / "began").exists))
    assert (home / "saved").exists()
