"""A new session takes over the work of one that was never closed."""

from datetime import timedelta

import pytest

import segue
from segue.core.workcopy import WorkCopy
from segue.session.lease import read_lease, write_lease
from tests.support import git, run_json
from tests.work.closing.support import code_of, fail_at_the_tracker, head, subjects


def expire():
    lease = read_lease(copy := WorkCopy.at())
    write_lease(copy, lease._replace(expires_at=lease.renewed_at - timedelta(seconds=1)))


@pytest.mark.parametrize("was_tried", [False, True])
def test_an_expired_session_is_carried_on_by_a_new_one(was_tried, team, github, lead, project, monkeypatch):
    (project / "app.py").write_text("the user's")
    lead()
    team.plan(a=f"issue = {github.add_issue('Bug')}")
    segue.go()
    (project / "x.txt").write_text("work")
    if was_tried:
        fail_at_the_tracker(github)
    expire()
    command = segue.next_step().command
    assert (code_of(), command.endswith("--carry-on")) == ("lease_expired", True)
    monkeypatch.setenv("SEGUE_SESSION", run_json(*command.split()[1:], "--host", "codex")["session_id"])
    closed = segue.close(apply=True)

    (pull,) = github.pulls.values()
    assert sorted(subjects(project)) == ["feat: do a", "feat: update x.txt"]
    assert (pull.head, pull.body.count("segue-end"), closed.left_out) == (head(project), 1, ["app.py"])
    assert ([each.state for each in github.issues.values()], "earlier" in str(closed.warnings)) == (["open"], False)
    assert "Built-by: claude" in git(project, "log", "-1", "--format=%B", "--", "x.txt")


def test_nothing_is_carried_on_unasked_or_from_a_live_rival(team, lead, project):
    start = ("session", "start", "--host", "claude", "--carry-on")
    assert run_json(*start, "--dry-run", status=1)["code"] == "not_found"
    lead()
    assert run_json(*start, status=1)["code"] == "lease_held"
    expire()
    assert "--carry-on" not in segue.next_step().command
    (project / "x.txt").write_text("perhaps the user's")
    lead()
    assert segue.close().left_out == ["x.txt"]


def test_a_run_in_between_does_not_prevent_it_and_the_type_is_kept(team, lead, project):
    first = lead(type="housekeeping")
    team.plan(a="")
    (project / "x.txt").write_text("work")
    expire()
    segue.go()
    lead(carry_on=True)
    assert f"carries on the files, commits and runs of session {first}" in segue.session_show()["text"]
    closing = segue.close()
    assert (closing.commits[0].message, len(closing.merges)) == ("chore: update x.txt", 1)


def test_a_tool_that_takes_over_a_claim_does_not_review_it(team, lead, project):
    lead("claude")
    team.plan(a="")
    worktree = segue.task_claim("a").task.worktree
    expire()
    lead("pi", carry_on=True)
    (project / worktree / "a.txt").write_text("by pi")
    task = segue.task_done("a").task
    message = git(project, "log", "-1", "--format=%B", task.commit)
    assert (task.verdict.independent, message.splitlines()[-2:]) == (False, ["Built-by: claude", "Built-by: pi"])
