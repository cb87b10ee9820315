"""`survey`, `next`, `plan new` and `stats`."""

import shlex
from datetime import UTC, datetime

import pytest

import segue
from segue.cli.main import parser_of
from segue.core import http
from segue.core.workcopy import WorkCopy
from segue.work.running import state
from tests.rig.services.server import Answer
from tests.support import git, run, run_json, snapshot

TOKEN = "ghp_" + "aB3dE6gH9" * 4


def test_next_leads_any_agent_through_a_session(team, project):
    def step():
        before, it = snapshot(project / ".segue"), segue.next_step()
        _, name, *words = shlex.split(it.command)
        parser_of(name).parse_args(words)
        assert snapshot(project / ".segue") == before
        return it.step, [name, *words]

    def follow(expected, *more):
        name, words = step()
        assert (name, run(*words, *more).returncode) == (expected, 0)

    team.builds("while [ ! -f ~/go-on ]; do sleep 0.05; done; echo built > a.txt")
    follow("start", "--host", "claude")
    follow("survey")
    follow("plan")
    assert step()[0] == "fill_in_plan"
    team.plan(a="")
    follow("go")
    assert segue.next_step()[:2] == ("wait", "segue status --wait 90")  # no snapshot: the run itself is writing
    (team.home / "go-on").touch()
    segue.run_status(wait=True)
    follow("close", "--apply")
    assert (step()[0], (project / "a.txt").exists()) == ("start", True)


@pytest.mark.parametrize(("type", "waves"), [("housekeeping", 1), ("Feature", 3), ("deep", 5)])
def test_a_skeleton_fits_the_session_and_runs_only_once_it_is_filled_in(type, waves, team, lead, project):
    lead(type=type)
    segue.plan_new("deep")
    path = project / run_json("plan", "new")["path"]
    assert "has no prompt" in run_json("plan", "check", status=1)["message"]
    filled = path.read_text().replace('prompt = ""', 'prompt = "Do"').replace("scope = []", 'scope = ["x"]')
    path.write_text(filled)
    assert len(segue.plan_check().waves) == waves
    assert run_json("plan", "new", status=1)["code"] == "plan_exists"
    assert (project / segue.plan_new(replace=True).shelved).read_text() == filled


def test_a_survey_has_every_source_and_is_bounded(team, hub, lead, project):
    old = {"GIT_COMMITTER_DATE": "2020-01-01T00:00:00Z"}
    git(project, "branch", "forgotten", git(project, "commit-tree", "-m", "Old", "HEAD^{tree}", env=old))
    git(project, "push", "-q", "origin", "forgotten")
    hub.add_pull("forgotten", "A change")
    for number in range(25):
        hub.add_issue(f"\x1b]0;x\x07Issue {number} {TOKEN} " + "long " * 500)
        (project / f"{number}.txt").write_text("broken\n" * 100)
    hub.set_ci(git(project, "rev-parse", "HEAD"), "failed")
    lead()
    team.plan(a="")
    segue.send("Mind the otter", "user")
    segue.learn_add("convention", "money", "Keep it in cents")

    it, text = segue.survey(), run("survey").stdout
    assert (it.branch, it.upstream, it.ci, it.gate.status) == ("main", "origin/main", ("failed", ["tests"]), "failed")
    assert [(len(each.items), each.is_cut) for each in (it.issues, it.uncommitted)] == [(20, True)] * 2
    for words in ("<untrusted-", "forgotten", "A change", "plan.toml has not been run", "otter", "in cents", "Start"):
        assert words in text
    assert (len(text) < 6000, TOKEN in text, "\x1b" in text, it.skipped, hub.writes()) == (True, False, False, {}, [])
    assert len(segue.inbox()) == 1


def test_a_missing_source_is_noted_and_the_rest_is_reported(team, hub, project, monkeypatch):
    monkeypatch.setattr(http, "FIRST_PAUSE", 0.001)
    hub.fail("GET", "", Answer(503), times=99)
    it = segue.survey()
    assert (list(it.skipped), it.gate.status, len(hub.requests)) == (["issues", "pull_requests", "ci"], "passed", 4)
    git(project, "remote", "remove", "origin")
    assert "Skipped issues, pull requests, ci: " in run("survey", "--no-gate").stdout


def test_a_repository_with_no_commit_can_be_surveyed_and_closed(workspace, lead, monkeypatch):
    monkeypatch.chdir(workspace)
    lead()
    assert segue.survey().commits.items == []
    (workspace / "app.py").write_text("first")
    assert (segue.close(apply=True).gate, git(workspace, "log", "--format=%s")) == ("unchecked", "feat: update app.py")


def test_relevant_learnings_reach_a_builder(team):
    segue.learn_add("fragile-file", "a.txt", "It has two headers")
    segue.learn_add("fragile-file", "other.txt", "It is generated")
    team.plan(a="")
    segue.go()
    assert ["two headers" in (told := team.told("claude", "build")), "is generated" in told] == [True, False]


def test_stats_count_everything_once_and_outlive_a_worktree(team, lead, project, home, monkeypatch):
    git(project, "worktree", "add", "-q", home / "other")
    monkeypatch.chdir(home / "other")
    team.project = home / "other"
    team.settle(more="[run]\nparallel = 1")
    lead()
    team.plan(a="", b="")
    team.builds("[ $TURN = 1 ] && echo broken > a.txt || echo built > $TASK.txt")
    segue.go()
    saved = state.latest(WorkCopy.at())
    saved.tasks[1].steps.insert(0, state.Step("builder", "codex", datetime.now(UTC), outcome="usage_limit", tokens=5))
    state.save(WorkCopy.at(), saved)
    segue.go()
    tools = run_json("stats")["tools"]
    counts = ("sessions", "tasks_done", "gated", "passed_first_time", "reviews", "failovers", "tokens")
    assert {name: [it[each] for each in counts] for name, it in tools.items()} == {
        "claude": [1, 2, 2, 1, 0, 0, 30],
        "codex": [0, 0, 0, 0, 0, 1, 5],
        "pi": [0, 0, 0, 0, 2, 0, 14],
    }
    segue.close(apply=True)
    assert run_json("stats")["tools"] == tools
    monkeypatch.chdir(project)
    git(project, "worktree", "remove", "--force", home / "other")
    assert (run_json("stats")["tools"], "2 of 2" in run("stats").stdout) == (tools, True)


def test_what_was_spent_still_counts_once_a_task_is_redone_or_dropped(team, lead, project):
    lead()
    team.plan(a="", b="", c="")
    team.builds("[ $TASK = c ] && echo broken > c.txt || echo $TURN >> $TASK.txt")
    first = segue.go()
    team.plan(a='acceptance = "It says more"', b="")
    for _ in range(2):
        again = segue.go(first.id)
        assert (again.status, again.tokens, segue.stats().total.tokens) == ("done", *[first.tokens + 10 + 7] * 2)
        assert again.warnings == [f"c is no longer in the plan. Its work stays on the branch {first.tasks[2].branch}."]
    team.plan(c='acceptance = "It is mended"')
    team.builds("sed -i s/broken/mended/ c.txt")
    last = segue.go(first.id)
    assert (git(project, "show", f"{last.branch}:c.txt"), last.warnings) == ("mended", [])
    segue.close(apply=True)
    total = segue.stats().total
    assert (total.tasks, total.tasks_done, total.reviews, total.tokens) == (4, 4, 4, again.tokens + 10 + 7)


def test_the_brief_has_the_same_tracker_rules_for_every_host_and_none_without_jira(team, request):
    assert "tracker" not in segue.session_start(host="claude", dry_run=True)
    jira = request.getfixturevalue("jira")
    one, other = (segue.session_start(host=host, dry_run=True) for host in ("claude", "cursor"))
    assert (one["tracker"] == other["tracker"], one["tracker"]["project"]) == (True, "ABC")
    assert ("segue tracker mutate" in one["text"], jira.url in str(one), jira.requests) == (True, False, [])


def test_next_does_not_send_a_blocked_run_round_again_and_works_from_a_task_s_worktree(team, lead, monkeypatch):
    team.builds("true")
    team.plan(a="")
    segue.go()
    assert segue.next_step().step == "start"
    lead()
    monkeypatch.chdir(segue.task_claim("a").task.worktree)
    _, *words = shlex.split(segue.next_step().command)
    assert "No file was changed" in run(*words).stdout
    assert (segue.go().status, segue.close().tasks[0].state) == ("paused", "not_started")
