"""The command as a process: killed, raced, and read for what it must not show."""

import json
import logging
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from segue.cli.main import main
from segue.core.paths import data_dir
from segue.remote.jobs import remote_result
from tests.remote.jobs import (
    ALIAS,
    FOLLOW_UP,
    REQUEST,
    TASK,
    assert_discreet,
    cancel,
    collect,
    dispatch,
    message,
    status,
)
from tests.rig.services.devin import KEY, REPOSITORY, problem
from tests.rig.services.server import DROP
from tests.support import run_json, snapshot

DISPATCH = ["dispatch", ALIAS, "--repo", REPOSITORY, "--input-file", "task.txt", "--apply"]
LIVE = [*DISPATCH, "--provider", "devin"]
MESSAGE = ["message", ALIAS, "--request", REQUEST, "--input-file", "message.txt", "--apply"]
CANCEL = ["cancel", ALIAS, "--request", "planted-stop", "--apply"]
COLLECT = ["collect", ALIAS, "--apply"]
# Dies just before, or just after, the nth time that a record is renamed into place.
DYING = """
import os, pathlib, signal, sys
from segue.cli.main import main
when, left, replace = sys.argv[1], [int(sys.argv[2])], pathlib.Path.replace
def dying(draft, target):
    left[0] -= 1
    if left[0] or when == "after":
        replace(draft, target)
    if not left[0]:
        os.kill(os.getpid(), signal.SIGKILL)
pathlib.Path.replace = dying
main(sys.argv[3:])
"""


@pytest.fixture(autouse=True)
def texts(home):
    Path("task.txt").write_text(TASK)
    Path("message.txt").write_text(FOLLOW_UP)


def start(words):
    return subprocess.Popen([sys.executable, "-m", "segue", "remote", *words], stdout=subprocess.DEVNULL)


def kill_at(devin, step, words, method=None):
    if step in ("sent", "done"):
        devin.fail(method, "", lambda _: (process.kill(), process.wait(), DROP)[-1], after=step == "done")
        process = start(words)
    else:
        process = subprocess.Popen([sys.executable, "-c", DYING, *step.split(), "remote", *words])
    assert process.wait() == -signal.SIGKILL


@pytest.mark.parametrize(
    ("step", "creates", "reason"),
    [
        ("before 1", 1, "working"),
        ("after 1", 0, "no_match"),
        ("sent", 1, "no_match"),
        ("done", 1, "working"),
        ("before 2", 1, "working"),
        ("after 2", 1, "working"),
    ],
)
def test_a_killed_dispatch_never_pays_twice(devin, step, creates, reason):
    kill_at(devin, step, LIVE, "POST")
    dispatch()
    assert (dispatch().reason, len(devin.writes())) == (reason, creates)


@pytest.mark.parametrize(("words", "send", "method"), [(MESSAGE, message, "POST"), (CANCEL, cancel, "DELETE")])
@pytest.mark.parametrize(
    ("step", "sends", "unresolved"),
    [("before 1", 1, 0), ("after 1", 0, 1), ("sent", 1, 1), ("done", 1, 1), ("before 2", 1, 1), ("after 2", 1, 0)],
)
def test_a_killed_request_is_never_sent_twice(devin, words, send, method, step, sends, unresolved):
    dispatch()
    status()
    kill_at(devin, step, words, method)
    assert (send(words[3]).counters.unresolved, len(devin.writes()) - 1) == (unresolved, sends)


@pytest.mark.parametrize(("step", "kept"), [("before 2", "Second."), ("after 2", "First.")])
def test_a_killed_collect_keeps_a_whole_result_or_none(devin, step, kept):
    dispatch()
    devin.sessions[0].finish(summary="First.")
    kill_at(devin, step, COLLECT)
    devin.sessions[0].finish(summary="Second.")
    collect()
    assert remote_result(ALIAS).summary == kept


@pytest.mark.parametrize("words", [LIVE, MESSAGE])
def test_racing_processes_send_once(devin, words):
    if words is MESSAGE:
        dispatch()
    before, second = len(devin.writes()), threading.Event()
    devin.fail("POST", "", lambda _: second.wait(0.5) and None)  # hold the first, to give the others their chance
    devin.fail("POST", "", lambda _: second.set())
    racers = [start(words) for _ in range(4)]
    assert ([each.wait() for each in racers], len(devin.writes()) - before) == ([0] * 4, 1)


def test_the_fake_keeps_its_state_between_processes(tmp_path):
    folder = ["--state-dir", tmp_path.resolve() / "jobs"]
    run_json("remote", *DISPATCH, *folder)
    assert run_json("remote", *COLLECT, *folder, status=1)["state"] == "running"
    run_json("remote", "simulate", ALIAS, "complete", *folder)
    job = run_json("remote", *COLLECT, *folder)
    assert job.pop("advice")
    assert job == {
        "version": 1,
        "provider": "fake",
        "state": "complete",
        "reason": "result_collected",
        "next_action": "none",
        "counters": {"messages": 0, "cancels": 0, "unresolved": 0, "collected": 1},
    }
    assert not data_dir().exists()


@pytest.mark.parametrize("form", [[], ["--json"]])
@pytest.mark.parametrize("provider", ["fake", "devin"])
def test_nothing_private_is_shown_or_stored(devin, capsys, provider, form):
    def exit_of(*words):
        return main(["remote", *words, *form])

    is_live = provider == "devin"
    devin.on_text = lambda session: session.finish(summary="A private finding.")
    devin.fail("POST", "/sessions$", DROP, after=True)
    devin.fail("POST", "/messages$", problem(500, FOLLOW_UP), after=True)
    assert exit_of(*DISPATCH, "--provider", provider, "--secret", "planted-secret") == is_live
    assert exit_of(*DISPATCH) == 1
    assert exit_of("status", ALIAS) == 0
    assert exit_of(*MESSAGE) == is_live
    assert exit_of(*MESSAGE, "--acknowledge-delivered") == 0
    assert exit_of("simulate", ALIAS, "running", "--with-result") == is_live
    assert exit_of(*COLLECT) == exit_of(*CANCEL) == exit_of(*CANCEL[:-1]) == 0
    shown = "".join(capsys.readouterr())
    assert "result_collected" in shown and remote_result(ALIAS).summary not in shown
    assert_discreet((shown, snapshot(data_dir())))
    assert {path.stat().st_mode & 0o777 for path in data_dir().rglob("*")} <= {0o600, 0o700}


def test_a_host_program_that_logs_everything_gets_no_key_alias_or_text(devin, caplog):
    caplog.set_level(logging.DEBUG)
    dispatch()
    message()
    assert caplog.text and not [word for word in (KEY, ALIAS, TASK, FOLLOW_UP, REQUEST) if word in caplog.text]


@pytest.mark.parametrize(
    ("words", "named"),
    [
        ([ALIAS], "ACTION"),
        ([*DISPATCH, TASK], "too many"),
        ([*DISPATCH, f"--text={TASK}"], "unknown flag"),
        ([*DISPATCH, "--max-acu-limit", TASK], "--max-acu-limit"),
        ([*DISPATCH, "--provider", ALIAS], "provider"),
        ([*DISPATCH, f"--dry-run={TASK}"], "--dry-run"),
        ([*DISPATCH, "--dry-run"], "not allowed with"),
        (["dispatch", ALIAS], "--repo, --input-file"),
        (["cancel", ALIAS, "--request"], "expected one"),
        (["message", ALIAS, "--request", REQUEST], "one place"),
    ],
)
def test_a_usage_error_names_the_cause_and_repeats_nothing(capsys, words, named):
    assert main(["remote", *words, "--json"]) == 2
    error = json.loads(capsys.readouterr().out)["error"]
    assert named in error["message"]
    assert_discreet(error)
