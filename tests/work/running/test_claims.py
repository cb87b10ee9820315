"""A host does a task itself."""

from pathlib import Path

import pytest

import segue
from segue.cli.run_report import summary
from tests.support import git, run, run_json


def code_of(function, *arguments, **options):
    with pytest.raises(segue.SegueError) as raised:
        function(*arguments, **options)
    return raised.value.code


def test_a_claimed_task_meets_the_same_scope_gate_and_review(team, lead, project):
    lead()
    team.plan(a="", b='depends_on = "a"')
    claim = run_json("task", "claim", "a")
    folder = Path(claim["task"]["worktree"])
    assert ("Task: Do a" in claim["instructions"], segue.next_step().step) == (True, "report")
    assert (segue.go().status, team.calls()) == ("paused", [])

    (folder / "a.txt").write_text("broken")
    (folder / "app.py").write_text("out of scope")
    git(folder, "commit", "-qam", "Its own commit")
    assert "refused and undone: app.py" in run("task", "done", "a", cwd=folder).stdout
    assert "a.txt:broken" in run_json("task", "done", "a", status=1)["instructions"]
    (folder / "a.txt").write_text("mended")
    task = segue.task_done("a", "Mind the heron").task
    assert (task.stage, task.verdict.reviewer, task.verdict.independent) == ("done", "pi", True)
    assert (team.calls(), segue.task_done("a").task.commit) == (["pi review"], task.commit)

    result = segue.go()
    assert git(project, "diff", "--name-only", "HEAD", result.branch).split() == ["a.txt", "b.txt"]
    assert "Mind the heron" in team.told("claude", "build")


def test_a_released_task_is_finished_by_a_builder_with_its_files(team, lead, project):
    lead("pi")
    team.plan(a="")
    Path(segue.task_claim("a").task.worktree, "a.txt").write_text("half\n")
    assert code_of(segue.task_claim, "a", agent="claude") == "task_claimed"
    segue.task_release("a")
    assert code_of(segue.task_done, "a") == "task_unclaimed"
    team.builds("echo rest >> a.txt")
    assert git(project, "show", f"{segue.go().branch}:a.txt") == "half\nrest"


def test_a_claim_heeds_order_roles_and_the_lease(team, lead, monkeypatch):
    team.settle(more="[roles.pi]\nbuilder = false")
    lead()
    team.plan(a="", b='role = "quality"')
    assert code_of(segue.task_claim, "b") == "task_not_ready"
    assert code_of(segue.task_claim, "c") == "not_found"
    assert code_of(segue.task_claim, "a", agent="pi") == "role_ineligible"
    monkeypatch.delenv("SEGUE_SESSION")
    assert code_of(segue.task_claim, "a") == "lease_held"
    assert segue.run_status() is None


def test_the_summary_suggests_go_only_if_the_run_waits_for_nobody(team):
    team.plan(a="")
    segue.task_claim("a", agent="claude")
    assert "segue go" not in summary(segue.run_status())
    segue.task_release("a")
    assert "segue go" in summary(segue.run_status())
