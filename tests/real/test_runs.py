"""Whole runs, with real agents."""

import json
import subprocess
import sys
import time

import pytest

import segue
from segue.work.running import failover
from tests.rig.machine import wait_until
from tests.rig.model import Failure, Reply, UsageLimit
from tests.support import git, run, run_json

pytestmark = pytest.mark.real
PASS = json.dumps({"verdict": "pass", "findings": []})
FINDING = {"severity": "high", "file": "b.txt", "line": 1, "message": "Too dull"}
BLOCK = json.dumps({"verdict": "block", "findings": [FINDING]})


def writes(agent, name, text, when=""):
    return Reply(calls=[agent.shell(f"sh put.sh {name} {text}")], when=when)


def settings(project, more=""):
    (project / "segue.toml").write_text(f'[gate]\ntest = "sh check.sh"\n[run]\ncommands = ["sh"]\n{more}')


@pytest.fixture
def pair(cli, project):
    settings(project)
    (project / "put.sh").write_text('echo "$2" > "$1"; echo "wrote-$2"')
    (project / "check.sh").write_text("! grep -rs broken --include=*.txt .")
    git(project, "add", ".")
    git(project, "commit", "-qm", "Scripts")
    return cli("claude"), cli("codex")


def shown(project, result, name):
    return git(project, "show", f"{result.branch}:{name}").strip()


def steps(result):
    return [(step.role, step.tool, step.outcome, step.handover) for step in result.tasks[0].steps]


@pytest.mark.parametrize(("first", "second"), [("claude", "codex"), ("codex", "claude")])
def test_the_next_agent_finishes_with_the_conversation_and_a_third_reviews(first, second, pair, cli, project, model):
    cli("pi")
    (project / "app.py").write_text("the user's own edit")
    before = git(project, "rev-parse", "HEAD")
    model.script(writes(cli(first), "a.txt", "half"), UsageLimit(), writes(cli(second), "b.txt", "rest"))
    model.script(Reply("Finished"), Reply(PASS))
    result = segue.run("Add the export", participants=[first, second, "pi"])

    assert steps(result) == [
        ("builder", first, "usage_limit", None),
        ("builder", second, "finished", "copy"),
        ("reviewer", "pi", "finished", None),
    ]
    taken_over = next(text for text in map(json.dumps, model.requests) if "was interrupted" in text)
    assert all(words in taken_over for words in ("Add the export", "sh put.sh a.txt half", "wrote-half"))
    assert not model.refusals
    assert (result.status, shown(project, result, "a.txt"), shown(project, result, "b.txt")) == ("done", "half", "rest")
    task = result.tasks[0]
    assert (task.gate.status, task.verdict.independent, task.verdict.commit) == ("passed", True, task.commit)
    assert all(segue.read(step.conversation, tool=step.tool).messages for step in task.steps)
    assert (git(project, "rev-parse", "HEAD"), (project / "app.py").read_text()) == (before, "the user's own edit")
    assert (len(git(project, "worktree", "list").splitlines()), segue.lease_show().state) == (1, "absent")


def test_three_tasks_in_two_waves_get_past_a_red_gate_and_a_blocking_review(pair, project, model):
    claude, _ = pair
    (project / "plan.toml").write_text("""
        [[task]]\nid = "a"\nprompt = "Alpha"\nscope = ["a.txt"]
        [[task]]\nid = "b"\nprompt = "Beta"\nscope = ["b.txt"]
        [[task]]\nid = "c"\nprompt = "Gamma"\nscope = ["c.txt"]\ndepends_on = ["a", "b"]
    """)
    model.default = Reply(PASS)
    model.script(writes(claude, "a.txt", "broken", "Task: Alpha"), Reply("Tried", when="Task: Alpha"))
    model.script(writes(claude, "a.txt", "mended", "a.txt:broken"), Reply("Alpha's result", when="a.txt:broken"))
    model.script(writes(claude, "b.txt", "dull", "Task: Beta"), Reply("Tried", when="Task: Beta"))
    model.script(
        Reply(BLOCK, when="+dull"), writes(claude, "b.txt", "bright", "Too dull"), Reply("Done", when="Too dull")
    )
    model.script(writes(claude, "c.txt", "last", "Alpha's result"), Reply("Done", when="Alpha's result"))
    result = run_json("go", "--merge")

    assert [(task["wave"], task["round"]) for task in result["tasks"]] == [(1, 2), (1, 2), (2, 1)], result
    assert [(project / f"{name}.txt").read_text() for name in "abc"] == ["mended\n", "bright\n", "last\n"]
    builders = [
        {step["conversation"] for step in task["steps"] if step["role"] == "builder"} for task in result["tasks"]
    ]
    assert (result["merged"], list(map(len, builders))) == (True, [1, 1, 1])
    asked = len(model.requests)
    assert (segue.go().id, len(model.requests)) == (result["id"], asked)


def test_an_edit_out_of_scope_is_refused_and_only_its_dependents_wait(pair, project, model):
    claude, _ = pair
    settings(project, "rounds = 1")
    (project / "plan.toml").write_text("""
        [[task]]\nid = "a"\nprompt = "Alpha"\nscope = "a.txt"
        [[task]]\nid = "b"\nprompt = "Beta"\ndepends_on = "a"
        [[task]]\nid = "c"\nprompt = "Gamma"\nrole = "polish"
    """)
    model.default = Reply(PASS)
    model.script(writes(claude, "check.sh", "true"), writes(claude, "stray", "x"), writes(claude, "a.txt", "kept"))
    model.script(Reply("All done"), writes(claude, "c.txt", "x"))
    result = segue.go(merge=True)

    blocked, waiting, other = result.tasks
    assert (result.status, result.merged, waiting.stage, other.stage) == ("blocked", False, "waiting", "done")
    assert "refused and undone: check.sh, stray" in blocked.reason
    assert git(blocked.worktree, "status", "--porcelain").split() == ["A", "a.txt"]
    assert git(project, "show", f"{blocked.reason.split()[-1].rstrip('.')}:stray").strip() == "x"


def test_a_conflict_goes_back_to_the_builder(pair, project, model):
    claude, _ = pair
    settings(project, "rounds = 1")
    (project / "plan.toml").write_text('[[task]]\nid="a"\nprompt="A"\n[[task]]\nid="b"\nprompt="B"\nrole="polish"')
    model.default = Reply(PASS)
    model.script(writes(claude, "a.txt", "one"), Reply("Done"), Reply(BLOCK), writes(claude, "a.txt", "two"))
    assert [task.stage for task in segue.go().tasks] == ["blocked", "done"]

    settings(project)
    model.script(writes(claude, "a.txt", "three"), writes(claude, "a.txt", "both", "these conflict: a.txt"))
    result = segue.go()
    assert (result.status, shown(project, result, "a.txt")) == ("done", "both"), result
    assert result.tasks[0].verdict.commit == git(project, "rev-parse", result.branch).strip()


def test_a_kill_in_mid_wave_is_resumed_with_one_writer(pair, project, model, home):
    claude, _ = pair
    (project / "plan.toml").write_text(
        '[[task]]\nid="a"\nprompt="A"\nscope="a.txt"\n[[task]]\nid="b"\nprompt="B"\nscope="b.txt"'
    )
    (home / "slow.sh").write_text(f"while :; do echo . >> {home}/beats; sleep 0.05; done")
    model.default = Reply(PASS)
    model.script(
        writes(claude, "a.txt", "x", "Task: A"), Reply(calls=[claude.shell(f"sh {home}/slow.sh")], when="Task: B")
    )
    with subprocess.Popen([sys.executable, "-m", "segue", "go"]) as first:
        wait_until(lambda: (home / "beats").exists() and segue.run_status().tasks[0].stage == "done", segue.run_status)
        assert run_json("go", status=1)["code"] == "busy"
        first.kill()
    before = segue.run_status()
    assert (before.status, before.reason) == ("stopped", "It was killed.")

    model.script(writes(claude, "b.txt", "y", "was interrupted"))
    result, beats = segue.go(), (home / "beats").read_text()
    time.sleep(0.2)
    assert (result.status, shown(project, result, "b.txt"), (home / "beats").read_text()) == ("done", "y", beats)
    assert result.tasks[0].steps == before.tasks[0].steps
    assert result.tasks[1].steps[1].conversation == before.tasks[1].steps[0].conversation


@pytest.mark.parametrize("how", ["stop", "lease", "time"])
def test_a_detached_run_stops_cleanly(how, pair, project, model, home):
    (home / "slow.sh").write_text(f"touch {home}/began; sleep 60")
    model.script(Reply(calls=[pair[0].shell(f"sh {home}/slow.sh")]))
    budget = ["--max-minutes", "0.02"] * (how == "time")
    assert run_json("run", "Slowly", "--detach", *budget)["status"] == "running"
    if how != "time":
        wait_until((home / "began").exists, segue.run_status)
        assert "building" in run("status").stdout
        run_json("go", "--stop") if how == "stop" else segue.session_start(host="codex", force_lease=True)
    ended = json.loads(run("status", "--wait", "--json").stdout)["data"]["run"]
    assert ended["status"] == "stopped"
    assert {"stop": "asked to stop", "lease": "lost the lease", "time": "0.02 minutes"}[how] in ended["reason"]


def test_all_limited_is_a_pause_and_a_limited_tool_is_skipped(pair, project, model):
    model.script(UsageLimit(4_000_000_000), UsageLimit(3_000_000_000))
    result = segue.run("Add it")
    assert (result.status, result.resume_at.timestamp()) == ("paused", 3_000_000_000)
    asked = len(model.requests)
    assert (segue.go().status, len(model.requests)) == ("paused", asked)


def test_wait_outlasts_a_limit_and_an_own_review_does_not_merge(pair, project, model):
    model.script(UsageLimit(int(time.time()) + 8), writes(pair[0], "a.txt", "x"), Reply("Done"), Reply(PASS))
    result = segue.run("Add it", participants=["claude"], wait=True, merge=True)
    assert (result.status, result.merged, result.tasks[0].verdict.independent) == ("done", False, False)
    assert "not independent" in result.reason
    settings(project, "merge_after_own_review = true")
    assert (segue.go(merge=True).merged, (project / "a.txt").exists()) == (True, True)


def test_a_transcript_stands_in_for_a_copy_that_fails(pair, project, model, monkeypatch):
    def refuse(*args):
        raise segue.SegueError("write_failed", "The disk is full.")

    monkeypatch.setattr(failover, "copy_found", refuse)
    model.script(writes(pair[0], "a.txt", "half"), Failure(401, "Expired", "authentication_error"))
    result = segue.run("Add it", review=False)
    assert steps(result) == [
        ("builder", "claude", "authentication", None),
        ("builder", "codex", "finished", "transcript"),
    ]
    assert all(words in str(model.seen()) for words in ("Task: Add it", "so far: a.txt", "wrote-half"))


def test_a_claim_without_a_change_is_not_done_and_a_cost_budget_ends_the_rounds(pair, project, model):
    result = segue.run("Add it", max_cost=1e-9)
    assert (result.status, len(result.tasks[0].steps), "budget" in result.reason) == ("stopped", 1, True)
    assert segue.go(max_cost=100).tasks[0].reason == "After round 3: No file was changed."


def test_a_cost_budget_ends_a_turn_in_the_middle(pair, project, model):
    model.default = writes(pair[0], "a.txt", "x")
    result = segue.run("Add it", max_cost=0.001)
    assert (result.status, steps(result)) == ("stopped", [("builder", "claude", "stopped", None)])
    assert 0.001 <= result.cost < 0.002
    assert 0.003 <= segue.go(max_cost=0.003).cost < 0.004


def test_another_tool_can_make_good_a_review_that_was_not_independent(pair, project, model):
    model.script(writes(pair[0], "a.txt", "x"), Reply("Done"), Reply(PASS), Reply(PASS))
    assert not segue.run("Add it", participants=["claude"], merge=True).merged
    result = segue.go(participants=["codex"])
    assert (result.merged, steps(result)[-1]) == (True, ("reviewer", "codex", "finished", None))


def test_a_builder_gets_no_mail_and_set_up_files_are_not_committed(pair, project, model):
    settings(project, 'setup = "echo key > local.cfg"')
    segue.install(["claude"], apply=True)
    segue.send("For the user's own agent", "claude")
    model.script(writes(pair[0], "a.txt", "x"))
    result = segue.run("Add it", review=False)
    assert git(project, "diff", "--name-only", "HEAD", result.branch).split() == ["a.txt"]
    assert ("own agent" in str(model.requests), segue.status().unread) == (False, {"claude": 1})


def test_review_goes_to_one_who_did_not_write_it_and_prose_is_no_pass(pair, project, model):
    git(project, "commit", "-q", "--amend", "-m", "Scripts\n\nCo-authored-by: Claude <bot@example.com>")
    model.script(Reply("Looks good"), Reply(f"```json\n{BLOCK}\n```"))
    verdict = segue.review()
    assert (verdict.verdict, verdict.reviewer, verdict.findings[0].line) == ("block", "codex", 1)
    assert verdict.commit == git(project, "rev-parse", "HEAD").strip()
    model.default = Reply("I pass it.")
    assert "no readable verdict" in run_json("review", status=1)["message"]


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_a_builder_asks_is_answered_and_gets_mail_within_its_turn(name, pair, cli, project, model):
    agent = cli(name)
    model.script(Reply("Commas or semicolons?"))
    paused = segue.run("Add the export", participants=[name], review=False)
    assert paused.tasks[0].question == "Commas or semicolons?"

    def send_mail(run):
        if len(run.tasks[0].steps) == 2 and not (project / ".segue/sent").exists():
            segue.send("Keep the header", "task", sender="user")
            (project / ".segue/sent").touch()

    waits_for_mail = agent.shell(f"sh -c 'until [ -e {project}/.segue/sent ]; do sleep 0.1; done'")
    model.script(Reply(calls=[waits_for_mail]), Reply(calls=[agent.shell("git push --force origin main")]))
    model.script(writes(agent, "a.txt", "semicolons"), Reply("Finished"))
    (task,) = segue.go(note="Semicolons, please", on_progress=send_mail).tasks

    first, second = task.steps
    assert (task.stage, second.conversation) == ("done", first.conversation)
    last_request = json.dumps(model.requests[-1])
    assert all(words in last_request for words in ("Commas or", "Semicolons, please", "Keep the header"))
    assert second.refused == ["git push --force origin main"]
    assert any("put.sh a.txt" in entry.text for entry in segue.run_feed() if entry.kind == "call")

    opened = segue.open_task()
    assert first.conversation in opened.command
    assert git(opened.worktree, "rev-parse", "HEAD") == task.commit
