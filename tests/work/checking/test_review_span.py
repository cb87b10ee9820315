"""Which commits `segue review` shows the reviewer."""

import pytest

import segue
from tests.support import git, run, run_json


def add_commits(team, *names):
    """Commit one file for each name, and return the last commit."""
    for name in names:
        commit = team.commit(f"{name}.txt", f"{name}\n")
    return commit


def branch_off_develop(team):
    """Check out a branch of three commits off `develop`, which is ahead of `main`. Return the fork point."""
    git(team.project, "switch", "-qc", "develop")
    fork = add_commits(team, "shared")
    git(team.project, "switch", "-qc", "topic")
    add_commits(team, "first", "second", "third")
    return fork


@pytest.mark.parametrize("has_main", [True, False])
def test_a_branch_off_develop_is_reviewed_whole(team, project, has_main):
    fork = branch_off_develop(team)
    if not has_main:
        git(project, "branch", "-D", "main")

    result = run_json("review")

    assert (result["base"], result["warnings"]) == (fork, [])
    prompt = team.told("claude", "review")
    assert all(f"+{name}" in prompt for name in ("first", "second", "third"))
    assert "+shared" not in prompt


def test_a_trunk_that_is_only_on_the_origin_counts(team, project):
    fork = branch_off_develop(team)
    git(project, "update-ref", "refs/remotes/origin/develop", fork)
    git(project, "branch", "-D", "develop")
    assert segue.review().base == fork


def test_a_branch_off_main_is_not_compared_with_an_older_develop(team, project):
    git(project, "branch", "develop")
    fork = add_commits(team, "released")
    git(project, "switch", "-qc", "topic")
    add_commits(team, "first", "second")
    assert segue.review().base == fork


def test_unpushed_commits_on_the_trunk_are_reviewed(team, project):
    pushed = git(project, "rev-parse", "HEAD")
    git(project, "update-ref", "refs/remotes/origin/main", pushed)
    add_commits(team, "first", "second")
    assert segue.review().base == pushed


def test_falling_back_to_the_last_commit_warns(team, project):
    git(project, "branch", "develop")
    parent = add_commits(team, "first")
    add_commits(team, "second")

    result = run_json("review")

    assert result["base"] == parent
    assert "Only the last commit was reviewed" in result["warnings"][0]
    assert "warning: Only the last commit was reviewed" in run("review").stderr
    assert run_json("review", "--base", "HEAD~1")["warnings"] == []
