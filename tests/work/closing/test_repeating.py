"""Closing again, after a failure or a kill."""

import subprocess
import sys
from datetime import timedelta

import pytest

import segue
from segue.core.workcopy import WorkCopy
from segue.session.lease import read_lease, write_lease
from tests.rig.services.server import DROP, Answer
from tests.support import git, run_json
from tests.work.closing.support import code_of, head, hook, subjects


@pytest.mark.parametrize("after", [False, True])
def test_a_failure_at_any_write_is_mended_by_a_repeat_that_doubles_nothing(after, team, hub, lead, project):
    solved = hub.add_issue("Export")
    lead()
    team.plan(a="", b="")
    (project / "x.txt").write_text("work")
    for method, path in [("POST", "(pulls|merge_requests)$"), ("PATCH", "issues/"), ("PUT", "issues/")]:
        hub.fail(method, path, DROP if after else Answer(500), after=after)
    hub.fail("POST", "/issues$", DROP if after else Answer(500), after=after, times=2)
    failures = 0
    while segue.lease_show().state == "active":
        try:
            segue.close(apply=True, solves=[str(solved)])
        except segue.SegueError as error:
            failures += 1
            assert (error.code, failures <= 4) == ("service_unavailable", True)
    assert (failures, len(hub.pulls), len(subjects(project))) == (4, 1, 1)
    assert [each.state for each in hub.issues.values()] == ["closed", "open", "open"]
    assert (segue.stats().sessions_closed, segue.stats().carried_over) == (1, 2)


@pytest.mark.parametrize("name", ["post-checkout", "post-commit", "pre-push"])
def test_a_kill_at_a_step_of_git_s_loses_and_doubles_nothing(name, team, github, lead, project, home):
    lead()
    (project / "x.txt").write_text("work")
    killer = hook(project, name, "kill -9 $(cat ~/pid)")
    command = f"echo $$ > ~/pid; exec {sys.executable} -m segue close --apply"
    assert subprocess.run(["sh", "-c", command]).returncode == -9
    killer.unlink()
    segue.close(apply=True)
    assert (subjects(project), git(project, "status", "--short")) == (["feat: update x.txt"], "")
    assert [each.head for each in github.pulls.values()] == [head(project)]


def test_a_refused_push_keeps_the_commit_and_the_lease(team, github, lead, project):
    lead()
    (project / "x.txt").write_text("work")
    refusing = hook(project, "pre-push", "exit 1")
    assert (code_of(), segue.lease_show().state, len(subjects(project))) == ("push_failed", "active", 1)
    refusing.unlink()
    assert (segue.close(apply=True).pull_request.number, len(subjects(project))) == (1, 1)


def test_a_repeat_on_another_branch_pushes_nothing(team, github, lead, project):
    git(project, "branch", "private")
    lead()
    (project / "x.txt").write_text("work")
    refusing = hook(project, "pre-push", "exit 1")
    assert code_of() == "push_failed"
    refusing.unlink()
    git(project, "switch", "-q", "private")
    assert (code_of(), list(github.branches())) == ("blocked", ["main"])
    git(project, "switch", "-q", "-")
    assert segue.close(apply=True).pull_request.number == 1


def test_a_repeat_after_the_merge_only_finishes_the_tracker(team, github, lead, project):
    number = github.add_issue("Bug")
    lead()
    (project / "x.txt").write_text("work")
    github.fail("PATCH", "issues/", Answer(500))
    assert code_of(solves=[str(number)]) == "service_unavailable"
    github.pulls[2].state = "merged"
    segue.close(apply=True, solves=[str(number)])
    assert (len(github.pulls), github.issues[number].state) == (1, "closed")


@pytest.mark.parametrize("way_out", ["include", "undo"])
def test_older_edits_that_a_hook_took_stop_a_repeat_too(way_out, team, github, lead, project):
    (project / "app.py").write_text("the user's")
    lead()
    (project / "x.txt").write_text("work")
    taking = hook(project, "pre-commit", "git add -u")
    assert (code_of(), code_of(), list(github.branches())) == ("blocked", "blocked", ["main"])
    if way_out == "undo":
        git(project, "reset", "-q", "HEAD~")
        taking.unlink()
    branch = segue.close(apply=True, include=["app.py"] * (way_out == "include")).branch
    assert (github.git("show", f"{branch}:app.py") == b"the user's") == (way_out == "include")


@pytest.mark.parametrize("is_adapted", [False, True])
def test_a_run_that_was_rebased_is_not_merged_again(is_adapted, team, github, lead, project):
    git(project, "switch", "-qc", "topic")
    git(project, "push", "-qu", "origin", "topic")
    lead()
    team.plan(a=f"issue = {github.add_issue('Bug')}")
    segue.go()
    theirs = github.git("commit-tree", "-p", "topic", "-m", "Theirs", "topic^{tree}").strip()
    github.git("update-ref", "refs/heads/topic", theirs)
    assert code_of() == "push_failed"
    git(project, "pull", "-q", "--rebase")
    if is_adapted:
        (project / "a.txt").write_text("adapted")
        git(project, "commit", "-qa", "--amend", "--no-edit")
    segue.close(apply=True)
    assert (subjects(project), [each.state for each in github.issues.values()]) == (
        ["feat: do a", "Theirs"],
        ["closed"],
    )


@pytest.mark.parametrize("then", ["main", "private"])
def test_once_its_branch_is_merged_and_deleted_only_the_tracker_is_left(then, team, github, lead, project):
    git(project, "branch", "private")
    lead()
    team.plan(a=f"issue = {github.add_issue('Bug')}")
    segue.go()
    github.fail("PATCH", "issues/", Answer(500))
    assert code_of() == "service_unavailable"
    branch, github.pulls[2].state = github.pulls[2].branch, "merged"
    github.git("branch", "-D", branch)
    git(project, "switch", "-q", then)
    git(project, "branch", "-D", branch)
    team.commit("diary.txt", "mine")
    (project / "later.txt").write_text("mine")
    closed = segue.close(apply=True)
    assert (closed.pull_request.number, closed.left_out, list(github.branches())) == (2, ["later.txt"], ["main"])
    assert ([each.state for each in github.issues.values()], len(github.pulls)) == (["closed"], 1)


def test_a_branch_that_was_thrown_away_does_not_make_another_go_in_its_place(team, github, lead, project):
    git(project, "branch", "private")
    lead()
    (project / "x.txt").write_text("work")
    refusing = hook(project, "pre-push", "exit 1")
    assert code_of() == "push_failed"
    refusing.unlink()
    git(project, "switch", "-q", "private")
    git(project, "branch", "-D", "@{-1}")
    assert (segue.close(apply=True).pushed, list(github.branches())) == (False, ["main"])


def test_a_repeat_solves_what_the_first_try_named(team, github, lead, project):
    number = github.add_issue("Bug")
    lead()
    (project / "x.txt").write_text("work")
    github.fail("PATCH", "issues/", Answer(500))
    assert code_of(solves=[str(number)]) == "service_unavailable"
    segue.close(apply=True)
    assert ("Closes #1" in github.pulls[2].body, github.issues[number].state) == (True, "closed")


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
        github.fail("PATCH", "issues/", Answer(500))
        assert code_of() == "service_unavailable"
    expire()
    command = segue.next_step().command
    assert (code_of(), command.endswith("--carry-on")) == ("lease_expired", True)
    monkeypatch.setenv("SEGUE_SESSION", run_json(*command.split()[1:], "--host", "codex")["session_id"])
    closed = segue.close(apply=True)

    (pull,) = github.pulls.values()
    assert sorted(subjects(project)) == ["feat: do a", "feat: update x.txt"]
    assert (pull.head, pull.body.count("segue-end"), closed.left_out) == (head(project), 1, ["app.py"])
    assert ([each.state for each in github.issues.values()], "earlier" in str(closed.warnings)) == (["closed"], False)
    assert "Built-by: claude" in git(project, "log", "-1", "--format=%B", "--", "x.txt")


def test_nothing_is_carried_on_unasked_or_from_a_live_rival(team, lead, project):
    start = ("session", "start", "--host", "claude", "--carry-on")
    assert run_json(*start, status=1)["code"] == "not_found"
    lead()
    assert run_json(*start, status=1)["code"] == "lease_held"
    expire()
    assert "--carry-on" not in segue.next_step().command
    (project / "x.txt").write_text("perhaps the user's")
    lead()
    assert segue.close().left_out == ["x.txt"]
