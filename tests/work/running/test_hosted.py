"""Hosted Devin as a task's builder."""

import re
import shlex
from datetime import UTC, datetime

import pytest

import segue
from segue.core.git import GitError
from segue.core.workcopy import WorkCopy
from segue.work.running import hosted, state
from segue.work.worktree import Worktree
from tests.rig.services.forges import serving
from tests.rig.services.server import DROP
from tests.support import git, run


@pytest.fixture
def works(team, devin, project, home, monkeypatch):
    """`works(files, files, ...)` has what Devin pushes at each turn."""
    monkeypatch.setattr(hosted, "POLL_SECONDS", 0.01)
    with serving("github", project, home, monkeypatch) as hub:
        monkeypatch.setenv("SEGUE_DEVIN_REPOSITORIES", hub.repo)
        git(home, "clone", "-q", hub.bare, clone := home / "devin")
        team.plan(a='builder = "devin-api"')

        def script(*turns):
            def work(session):
                branch, start = re.search(r"the branch (\S+), and push.*commit (\w+)", session.texts[-1]).groups()
                git(clone, "fetch", "-q")
                git(clone, "switch", "-qC", branch, start)
                for name, content in turns[len(session.texts) - 1].items():
                    (clone / name).write_text(content)
                git(clone, "add", "-f", ".")
                git(clone, "commit", "-qm", "Work")
                git(clone, "push", "-qf", "origin", branch)
                session.finish("--upload-pack=false", git(clone, "rev-parse", "HEAD"))

            devin.on_text = work
            return hub

        yield script


def test_its_branch_goes_through_scope_gate_and_review_and_nothing_is_sent_without_apply(works, team, devin, project):
    hub = works({"a.txt": "x", "app.py": "stray"}, {"a.txt": "broken"}, {"a.txt": "mended"})
    paused = segue.go()
    assert (paused.status, "--apply" in paused.reason) == ("paused", True)
    assert (devin.requests, list(hub.branches()), segue.next_step().step) == ([], ["main"], "ask")

    result = segue.go(apply=True)
    assert (result.status, git(project, "diff", "--name-only", "HEAD", result.branch)) == ("done", "a.txt")
    ((_, second, third),) = (session.texts for session in devin.sessions)
    assert ("undone: app.py" in second, "a.txt:broken" in third, team.calls()) == (True, True, ["claude review"])
    assert not result.warnings
    assert "Built-by: devin" in git(project, "log", "-1", "--format=%B", result.branch)


def test_a_lost_reply_or_a_question_never_costs_a_second_job(works, devin):
    works({"a.txt": "done"})
    work, devin.on_text = devin.on_text, lambda session: session.set("running", "waiting_for_approval")
    devin.fail("POST", "/sessions$", DROP, after=True)
    for _ in range(2):
        assert "waiting for approval" in segue.go(apply=True).reason
    work(devin.sessions[0])
    assert (segue.go().status, len(devin.writes())) == ("done", 1)


def test_a_repository_that_is_not_allowed_gets_no_push(works, devin, monkeypatch):
    hub = works()
    monkeypatch.setenv("SEGUE_DEVIN_REPOSITORIES", "acme/other")
    assert "not allowed" in segue.go(apply=True).tasks[0].reason
    assert (devin.requests, list(hub.branches())) == ([], ["main"])


@pytest.mark.parametrize(("settings", "scope"), [("[roles.devin]\nbuilder = false", "a.txt"), ("", "**")])
def test_it_needs_the_role_and_a_scope(settings, scope, works, team, project):
    team.settle(more=settings)
    plan = project / ".segue/plan.toml"
    plan.write_text(plan.read_text().replace("a.txt", scope))
    with pytest.raises(segue.SegueError, match="Devin") as raised:
        segue.go(apply=True)
    assert raised.value.code == "role_ineligible"


def test_doctor_reports_it_only_when_selected_or_asked(team):
    def names(**options):
        return {check.name for check in segue.doctor(**options).checks if check.subject == "devin-api"}

    assert not names()
    assert names(devin=True) == names(participants=["devin-api"]) >= {"transport", "permissions", "gaps"}


def test_a_failure_after_its_result_does_not_send_the_feedback_again(works, devin, monkeypatch):
    works({"a.txt": "broken"}, {"a.txt": "mended"})
    commit = Worktree.commit

    def fail_once(*arguments):
        if len(devin.writes()) == 2:
            monkeypatch.setattr(Worktree, "commit", commit)
            raise GitError("The disk is full.")
        return commit(*arguments)

    monkeypatch.setattr(Worktree, "commit", fail_once)
    assert ([segue.go(apply=True).status for _ in range(2)], len(devin.writes())) == (["blocked", "done"], 2)


def test_a_lost_message_names_the_command_that_settles_it(works, devin):
    works({"a.txt": "broken"}, {"a.txt": "mended"})
    devin.fail("POST", "/messages$", DROP, after=True)
    _, *words = shlex.split(segue.go(apply=True).reason.partition("run: ")[2])
    assert (run(*words).returncode, segue.go().status, len(devin.writes())) == (0, "done", 2)


def test_every_edit_of_the_task_reaches_it_and_leaving_it_says_how_to_end_the_job(works, team, devin, project):
    works()
    devin.on_text = lambda session: session.set("running", "waiting_for_approval")
    plan = project / ".segue/plan.toml"
    first = plan.read_text()
    for prompt in ("Do a", "Do B", "Do C", "Do B"):
        plan.write_text(first.replace("Do a", prompt))
        segue.go(apply=True)
        assert prompt in devin.sessions[0].texts[-1]
    team.plan(a="")
    assert ("segue remote cancel" in segue.go().warnings[0], len(devin.creates())) == (True, 1)


def test_no_job_starts_on_a_spent_budget_or_in_place_of_one_whose_record_is_gone(works, devin, home, monkeypatch):
    works()
    devin.on_text = lambda session: session.set("running", "waiting_for_approval")
    segue.go()
    saved = state.latest(WorkCopy.at())
    saved.tasks[0].steps.append(state.Step("builder", "claude", datetime.now(UTC), outcome="crash", cost=5))
    state.save(WorkCopy.at(), saved)
    assert (segue.go(apply=True, max_cost=1).status, devin.requests) == ("stopped", [])
    segue.go(apply=True, max_cost=9)
    monkeypatch.setenv("XDG_DATA_HOME", str(home / "elsewhere"))
    assert ("no record" in segue.go(apply=True).tasks[0].reason, len(devin.creates())) == (True, 1)


def test_a_branch_that_was_not_pushed_is_feedback_and_ignored_files_stay_out(works, devin, project):
    works({}, {"a.txt": "done", ".env": "hush"})
    work = devin.on_text
    devin.on_text = lambda session: work(session) if session.texts[1:] else session.finish()
    result = segue.go(apply=True)
    assert "has no branch" in devin.sessions[0].texts[1]
    assert git(project, "diff", "--name-only", "HEAD", result.branch) == "a.txt"
