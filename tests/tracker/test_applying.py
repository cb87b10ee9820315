import signal
import subprocess
import sys
import threading
from collections import Counter

import pytest

from segue.tracker.updating import tracker_mutate
from tests.rig.services.jira import GLOBAL, ME, problem
from tests.rig.services.server import DROP, Answer
from tests.tracker.support import PULL, refusal, states, sync

ALL = {"claim": True, "transition": "in_progress", "comment": "Starting.", "apply": True}
MUTATE = ["-m", "segue", "tracker", "mutate", "ABC-1", "--claim", "--transition", "in_progress"]
MUTATE += ["--comment", "Starting.", "--apply"]
WRITES = [("PUT", "assignee"), ("POST", "transitions"), ("POST", "comment")]
EACH_WRITE = pytest.mark.parametrize(("method", "path"), WRITES)
ONCE = {"assignee": 1, "transitions": 1, "comment": 1}


@pytest.fixture
def key(jira, project):
    """By id, a transition is gone once it is done."""
    jira.configure(project, ("21", "31"))
    return jira.add_issue()


def sent(jira):
    return Counter(each.path.rpartition("/")[2] for each in jira.writes())


def outcome(jira):
    return jira.assignee("ABC-1"), jira.status("ABC-1"), len(jira.comments("ABC-1"))


def start(words=MUTATE):
    return subprocess.Popen([sys.executable, *words], stdout=subprocess.DEVNULL)


def kill_at(jira, method, path, after, words=MUTATE):
    def kill(_):
        process.kill()
        process.wait()
        return DROP

    jira.fail(method, path, kill, after=after)
    process = start(words)
    assert process.wait() == -signal.SIGKILL


@EACH_WRITE
@pytest.mark.parametrize("answer", [DROP, Answer(504, b"<html>"), Answer(500), Answer(200, b"{")], ids=range(4))
def test_a_write_whose_reply_is_lost_is_found(jira, key, method, path, answer):
    jira.fail(method, path, answer, after=True)
    assert states(tracker_mutate(key, **ALL)) == ["done"] * 3
    assert sent(jira) == ONCE


def test_a_link_whose_reply_is_lost_is_found(jira, key):
    jira.fail("POST", "remotelink", DROP, after=True)
    assert states(sync(key, is_draft=True)) == ["done", "done"]
    assert (jira.links(key), sent(jira)["remotelink"]) == ([PULL.url], 1)


@EACH_WRITE
@pytest.mark.parametrize(
    ("answer", "code"),
    [
        (DROP, "uncertain"),
        (Answer(503), "uncertain"),
        (Answer(204), "uncertain"),
        (Answer(429, None, {"Retry-After": "0"}), "rate_limited"),
        (problem(403, "No."), "unauthorized"),
    ],
    ids=range(5),
)
def test_a_write_that_fails_is_sent_again_only_by_a_new_command(jira, key, method, path, answer, code):
    jira.fail(method, path, answer)
    assert (refusal(tracker_mutate, key, **ALL).code, sent(jira)[path]) == (code, 1)
    tracker_mutate(key, **ALL)
    assert outcome(jira) == (ME, "In Progress", 1)


def test_a_refusal_gives_jiras_reason_and_what_was_done(jira, key):
    jira.fail("POST", "transitions", Answer(400, {"errorMessages": [], "errors": {"fixVersions": "Required."}}))
    message = refusal(tracker_mutate, key, **ALL).message
    assert message == "Jira answered 400. fixVersions: Required. Done before that: claim."


def test_a_transition_that_another_machine_made_first(jira, key):
    jira.fail("POST", "transitions", lambda _: setattr(jira.issues[key], "status", "In Progress"))
    assert states(tracker_mutate(key, **ALL)) == ["done", "already", "done"]


@pytest.mark.parametrize("is_killed", [False, True], ids=["timeout", "kill"])
@pytest.mark.parametrize("path", ["transitions", "comment"])
def test_a_write_that_lands_late_is_waited_for(jira, key, monkeypatch, path, is_killed):
    jira.workflow, over = GLOBAL, threading.Event()
    monkeypatch.setattr("segue.tracker.applying.SETTLE_SECONDS", 200)
    if is_killed:
        kill_at(jira, "POST", path, after=False)
    else:
        with monkeypatch.context() as patch:
            patch.setattr("segue.core.http.SECONDS", 0.5)
            jira.fail("POST", path, lambda _: over.wait(60) and DROP)
            assert refusal(tracker_mutate, key, **ALL).code == "uncertain"
            over.set()
    late = jira.writes()[-1]
    jira.fail("GET", path, lambda _: None, times=4)
    jira.fail("GET", path, lambda _: jira._routed(late) and None)
    tracker_mutate(key, **ALL)
    assert (outcome(jira), sent(jira)) == ((ME, "In Progress", 1), ONCE)


@pytest.mark.parametrize("after", [False, True], ids=["before", "after"])
@EACH_WRITE
def test_a_kill_at_each_write(jira, key, method, path, after):
    kill_at(jira, method, path, after)
    assert "skipped" not in states(tracker_mutate(key, **ALL))
    assert outcome(jira) == (ME, "In Progress", 1)
    assert sent(jira) == ONCE | {path: 1 if after else 2}  # the first of two never reached Jira's data


def test_a_kill_after_the_link(jira, key):
    code = "from tests.tracker.support import sync; sync('ABC-1')"
    kill_at(jira, "POST", "remotelink", True, ["-c", f"import sys; sys.path += {sys.path}; {code}"])
    assert states(sync(key)) == ["already", "done", "done"]
    assert sent(jira) == {"remotelink": 1, "transitions": 2}


def test_racing_processes_write_once(jira, key):
    jira.workflow, together = GLOBAL, threading.Barrier(3)
    jira.fail("GET", "myself", lambda _: [together.wait(60), None][1], times=3)
    assert [process.wait() for process in [start() for _ in range(3)]] == [0] * 3
    assert (outcome(jira), sent(jira)) == ((ME, "In Progress", 1), ONCE)


def test_a_transition_that_an_automation_follows_up_is_not_made_again(jira):
    jira.workflow, key = GLOBAL, jira.add_issue()
    jira.fail("POST", "transitions$", lambda _: setattr(jira.issues[key], "status", "QA"), after=True)
    done = [tracker_mutate(key, transition="ready_for_review", apply=True).steps[0].state for _ in range(2)]
    assert (done, sent(jira)) == (["done", "already"], {"transitions": 1})
