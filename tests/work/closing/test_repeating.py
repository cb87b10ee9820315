"""Closing again, after a failure or a kill."""

import pytest

import segue
from tests.rig.services.server import DROP, Answer
from tests.support import git
from tests.work.closing.support import (
    code_of,
    fail_at_the_push,
    fail_at_the_tracker,
    head,
    hook,
    kill_in_the_hook,
    subjects,
)


@pytest.mark.parametrize("after", [False, True])
def test_a_failure_at_any_write_is_mended_by_a_repeat_that_doubles_nothing(after, team, hub, lead, project):
    solved = hub.add_issue("Export")
    lead()
    team.plan(a="", b="")
    (project / "x.txt").write_text("work")
    hub.fail("POST", "(pulls|merge_requests)$", DROP if after else Answer(500), after=after)
    hub.fail("POST", "/issues$", DROP if after else Answer(500), after=after, times=2)
    failures = 0
    while segue.lease_show().state == "active":
        try:
            segue.close(apply=True, solves=[str(solved)])
        except segue.SegueError as error:
            failures += 1
            assert (error.code, failures <= 3) == ("service_unavailable", True)
    assert (failures, len(hub.pulls), len(subjects(project))) == (3, 1, 1)
    assert [each.state for each in hub.issues.values()] == ["open", "open", "open"]
    assert (segue.stats().sessions_closed, segue.stats().carried_over) == (1, 2)


@pytest.mark.parametrize("name", ["post-checkout", "post-commit", "pre-push"])
def test_a_kill_at_a_step_of_git_s_loses_and_doubles_nothing(name, team, github, lead, project, home):
    lead()
    (project / "x.txt").write_text("work")
    kill_in_the_hook(project, name)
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
    fail_at_the_push(project)
    git(project, "switch", "-q", "private")
    assert (code_of(), list(github.branches())) == ("blocked", ["main"])
    git(project, "switch", "-q", "-")
    assert segue.close(apply=True).pull_request.number == 1


def test_a_repeat_after_the_merge_only_finishes_the_tracker(team, github, lead, project):
    number = github.add_issue("Bug")
    lead()
    (project / "x.txt").write_text("work")
    fail_at_the_tracker(github, solves=[str(number)])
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
        ["open"],
    )


def merged_before_the_tracker_was_told(team, github):
    team.plan(a=f"issue = {github.add_issue('Bug')}")
    segue.go()
    fail_at_the_tracker(github)
    branch, github.pulls[2].state = github.pulls[2].branch, "merged"
    github.git("branch", "-D", branch)
    return branch


@pytest.mark.parametrize("then", ["main", "private"])
def test_once_its_branch_is_merged_and_deleted_only_the_tracker_is_left(then, team, github, lead, project):
    git(project, "branch", "private")
    lead()
    branch = merged_before_the_tracker_was_told(team, github)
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
    fail_at_the_push(project, solves=[str(github.add_issue("Bug"))])
    git(project, "switch", "-q", "private")
    git(project, "branch", "-D", "@{-1}")
    segue.close(apply=True)
    assert (list(github.branches()), github.issues[1].state) == (["main"], "open")


def test_a_repeat_solves_what_the_first_try_named(team, github, lead, project):
    number = github.add_issue("Bug")
    lead()
    (project / "x.txt").write_text("work")
    fail_at_the_tracker(github, solves=[str(number)])
    segue.close(apply=True)
    assert ("Closes #1" in github.pulls[2].body, github.issues[number].state) == (True, "open")


def test_a_commit_that_a_rebase_dropped_does_not_come_back_with_the_run(team, github, lead, project):
    git(project, "switch", "-qc", "topic")
    team.commit("diary.txt", "private")
    lead()
    team.plan(a="")
    segue.go()
    fail_at_the_push(project)
    git(project, "rebase", "-q", "--onto", "main", "HEAD~")
    assert (segue.close(apply=True).tasks[0].state, subjects(project)) == ("done", ["feat: do a"])


def test_a_kill_does_not_hide_what_a_hook_took(team, github, lead, project):
    (project / "app.py").write_text("the user's")
    lead()
    (project / "x.txt").write_text("work")
    hook(project, "pre-commit", "git add -u")
    kill_in_the_hook(project, "post-commit")
    assert (code_of(), list(github.branches())) == ("blocked", ["main"])


def test_a_run_that_passed_after_the_branch_was_merged_gets_its_own_pull_request(team, github, lead, project):
    lead()
    branch = merged_before_the_tracker_was_told(team, github)
    git(project, "switch", "-q", "main")
    team.commit("a.txt", "built\n", "Squashed")
    git(project, "push", "-q", "origin", "main")
    git(project, "branch", "-D", branch)
    segue.plan_new()
    team.plan(b="")
    segue.go()
    closed = segue.close(apply=True)
    assert (closed.pull_request.number, subjects(project), len(github.issues)) == (3, ["feat: do b"], 1)


def test_a_failure_of_git_after_the_commit_does_not_hide_what_a_hook_took(team, github, lead, project):
    (project / "app.py").write_text("the user's")
    lead()
    (project / "x.txt").write_text("work")
    hook(project, "pre-commit", "git add -u; touch .git/index.lock")  # as an editor's git may hold it
    assert code_of() == "git_failed"
    hook(project, "pre-commit", "true")
    (project / ".git/index.lock").unlink()
    assert (code_of(), list(github.branches())) == ("blocked", ["main"])


def test_a_closed_session_is_recognised_by_its_id_in_any_letter_case(team, lead):
    session_id = lead()
    segue.close(apply=True)
    repeated = segue.close(session_id.upper(), apply=True)
    assert repeated.warnings == ["This session was closed earlier. Nothing more was done."]
