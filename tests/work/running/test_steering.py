"""Hearing and steering a builder: questions, notes, mail, the feed, models and the notify command."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import segue
from segue.tools.registry import all_tools
from segue.tools.runner import Report
from segue.work.running.steering import is_question
from tests.support import git, run, run_json

SEGUE = f"{sys.executable} -m segue"
QUESTION = "Commas or semicolons?"


def test_a_question_pauses_at_once_and_a_note_answers_it(team):
    team.builds("true", answer=QUESTION)
    paused = segue.run("Add the export")
    assert (paused.status, paused.tasks[0].question, team.calls()) == ("paused", QUESTION, ["claude build"])
    assert "segue go --note" in paused.reason
    assert (segue.go().status, team.calls()) == ("paused", ["claude build"])

    team.builds("echo ';' > export.txt", answer="Used semicolons")
    (task,) = run_json("go", "--note", "Semicolons")["tasks"]
    assert (task["stage"], task["round"], task["question"], task["answer"]) == ("done", 1, "", "Used semicolons")
    assert "export.txt | 1 +" in task["diffstat"]
    assert "The user says: Semicolons" in team.told("claude", "build")
    assert "Semicolons" in team.told("pi", "review")
    assert "No file was changed" not in team.told("claude", "build")


def test_a_note_must_name_its_task_when_several_have_asked(team):
    team.plan(a="", b="")
    team.builds("true", answer=QUESTION)
    segue.go()
    with pytest.raises(segue.SegueError, match="Several tasks have a question: a, b"):
        segue.go(note="Commas")
    team.builds("echo built > $TASK.txt")
    answered = segue.go(note="Commas", task="b")
    assert [(task.stage, task.question) for task in answered.tasks] == [("building", QUESTION), ("done", "")]


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("Which format?\n\n1. CSV\n2. JSON", True),
        ("**Should I go on?**", True),
        ("Please confirm the format.", True),
        ("どちらですか？", True),
        ("Nothing to do. See https://example.com/?a=1", False),
        ("It has `a ? b : c` already.", False),
    ],
)
def test_what_counts_as_a_question(answer, expected):
    assert is_question(answer) == expected


def test_mail_reaches_a_running_builder_once_and_older_mail_does_not(team):
    segue.send("For another day", "claude", sender="user")
    team.builds(f"echo built > a.txt; [ $TURN = 1 ] && {SEGUE} send 'Keep the header' --to claude --from user")
    assert segue.run("Do").status == "done"
    told = team.told("claude", "build")
    assert (told.count("Keep the header"), "For another day" in told) == (1, False)
    assert [letter.text for letter in segue.inbox("claude")] == ["For another day"]


def test_mail_to_an_unknown_name_warns_with_a_suggestion(project):
    assert run_json("send", "Hello", "--to", "codx")["warnings"][0].endswith("Did you mean codex?")
    assert run_json("send", "Hello", "--to", "codex")["warnings"] == []


def test_the_feed_has_calls_refusals_and_why_a_round_failed(team):
    call = {"type": "tool_use", "name": "Bash", "input": {"command": "make it"}}
    denial = {"tool_name": "Bash", "tool_input": {"command": "curl example.com"}}
    events = [
        {"type": "assistant", "message": {"content": [call]}},
        {"type": "result", "result": "Done", "total_cost_usd": 0.25, "permission_denials": [denial]},
    ]
    (team.home / "events").write_text("".join(json.dumps(event) + "\n" for event in events))
    script = "if [ -f a.txt ]; then echo fine; else echo broken; fi > b; mv b a.txt; cat ~/events"
    (team.home / "claude").write_text(f"#!/bin/sh\n{script}\n")
    result = segue.run("Do", review=False)

    feed = segue.run_feed()
    heard = [(entry.kind, entry.text) for entry in feed]
    assert ("call", "Bash make it") in heard
    assert ("refused", "Bash curl example.com") in heard
    assert ("problem", "Round 1 failed. The gate failed.") in heard
    assert (heard[-1], feed[-1].cost) == (("run", "done."), 0.5)
    assert list(segue.follow_run(result.id[-6:].upper(), after=feed[-3].position)) == feed[-2:]
    (listed,) = run_json("runs")["runs"]
    assert (listed["id"], listed["status"], listed["cost"]) == (result.id, "done", 0.5)
    assert "call: Bash make it" in run("runs", "log", "--follow").stdout


def test_dropping_a_run_keeps_its_uncommitted_work(team):
    team.settle(more="[run]\nrounds = 1")
    team.builds("echo broken > a.txt")
    blocked = segue.run("Do")
    worktree = Path(blocked.tasks[0].worktree)
    (worktree / "mine.txt").write_text("by hand")
    assert (segue.drop_run(blocked.id).applied, worktree.exists()) == (False, True)

    kept = segue.drop_run(blocked.id, apply=True).kept[blocked.tasks[0].branch]
    assert [git(team.project, "show", f"{kept}:{name}") for name in ("a.txt", "mine.txt")] == ["broken", "by hand"]
    assert (worktree.exists(), git(team.project, "branch", "--list", "segue/*")) == (False, "")
    assert (segue.list_runs(), segue.run_status()) == ([], None)


def test_each_model_goes_only_to_its_tool(team):
    for name in ("claude", "pi"):
        script = team.home / name
        script.write_text(script.read_text().replace("\n", f'\necho "$*" >> ~/{name}.arguments\n', 1))
    segue.run("Do", model="big", review_model="small")
    claude, pi = ((team.home / f"{name}.arguments").read_text() for name in ("claude", "pi"))
    assert ("--model=big" in claude, "small" in claude, "small" in pi, "big" in pi) == (True, False, True, False)
    with pytest.raises(segue.SegueError, match="codex, which is not in this run"):
        segue.run("Do", model="codex=big")


def test_the_user_s_command_is_told_of_a_question_as_data(team):
    (team.home / ".config/segue").mkdir(parents=True)
    command = 'echo "$SEGUE_STATUS $SEGUE_MESSAGE" > ~/told; cat > ~/json; exit 3'
    (team.home / ".config/segue/config.toml").write_text(f"[run]\nnotify = '{command}'\n")
    team.builds("true", answer="Is $(it) fine?")
    paused = segue.run("Do")
    assert (team.home / "told").read_text() == f"paused {paused.id} is paused. Is $(it) fine?\n"
    assert json.loads((team.home / "json").read_text())["id"] == paused.id
    assert paused.warnings == ["Your notify command exited with 3."]


def test_warnings_come_before_any_builder_starts(team):
    team.commit("segue.toml", 'participants = ["claude", "pi"]')
    (team.project / "app.py").write_text("not committed")
    seen = []
    result = segue.run("Do", merge=True, on_progress=lambda run: seen.append((run.warnings, team.calls())))
    (uncommitted, unchecked), calls = seen[0]
    assert (uncommitted.endswith("changes to: app.py"), "without any check" in unchecked) == (True, True)
    assert (calls, result.merged) == ([], True)


@pytest.mark.parametrize("call", ["segue.run('Do')", "segue.review()"])
def test_the_next_run_removes_the_worktree_that_a_kill_left(team, call):
    removes_or_dies = "lambda self: self.exists() and os.kill(os.getpid(), 9)"
    script = f"import os, segue; from segue.work.worktree import Worktree; Worktree.remove = {removes_or_dies}; {call}"
    assert subprocess.run([sys.executable, "-c", script]).returncode == -9
    assert len(git(team.project, "worktree", "list").splitlines()) == 2

    assert segue.run("Another", review=False).status == "done"
    assert len(git(team.project, "worktree", "list").splitlines()) == 1
    assert git(team.project, "branch", "--list", "segue/*-task") == ""


def test_go_removes_the_worktree_of_a_run_that_was_killed_when_done(team):
    dies = "lambda self: self.exists() and os.kill(os.getpid(), 9)"
    script = f"import os, segue; from segue.work.worktree import Worktree; Worktree.remove = {dies}; segue.run('Do')"
    assert subprocess.run([sys.executable, "-c", script]).returncode == -9
    subprocess.run([sys.executable, "-m", "segue", "go"], capture_output=True)
    assert len(git(team.project, "worktree", "list").splitlines()) == 1


def test_claude_code_s_tokens_are_counted_while_it_works():
    runner = all_tools()["claude"].runner
    report = Report()
    for reply_id in ("first", "first", "second"):
        runner.observe({"type": "assistant", "message": {"id": reply_id, "usage": {"input_tokens": 100}}}, report)
    assert report.tokens == 200


def test_after_a_red_gate_the_report_keeps_the_first_answer_and_the_feed_the_totals(team):
    team.commit(
        "segue.toml", 'participants = ["claude"]\n[gate]\ntest = "! grep -qs broken x.txt || ! seq -f %080g 99"'
    )
    second_round = """echo ok > x.txt; echo '"Fixed it"' > ~/answer"""
    team.builds(f"if [ $TURN = 1 ]; then echo broken > x.txt; else {second_round}; fi", "Added the export")
    report = run("run", "Add export", "--no-review").stdout
    assert "said at first:\n    Added the export\n  the builder says:\n    Fixed it" in report
    failure, _ = [entry.text for entry in segue.run_feed() if entry.task and entry.kind == "gate"]
    assert failure.endswith("099\nIt exited with 1.")
