import threading
from datetime import UTC, datetime

import pytest

from segue.tracker.queue import QueueItem, tracker_queue
from tests.rig.services.jira import ME, OTHER
from tests.rig.services.server import DROP, Answer
from tests.support import run, run_json
from tests.tracker.support import refusal


def keys(queue):
    return [item.key for item in queue.items]


def test_the_queue_has_the_open_issues(jira, project, home, monkeypatch):
    jira.add_issue("Free")
    jira.add_issue(assignee=ME, status="In Progress")
    jira.add_issue(assignee=OTHER)
    jira.add_issue(status="Done")
    monkeypatch.chdir(home)
    assert refusal(tracker_queue).code == "no_tracker"
    first, *rest = tracker_queue(cwd=project).items
    updated = datetime(2026, 1, 17, 11, 34, tzinfo=UTC)
    assert first == QueueItem("ABC-1", "Free", "To Do", "new", False, False, updated, f"{jira.url}/browse/ABC-1")
    assert [(item.is_assigned, item.is_mine) for item in rest] == [(True, True), (True, False)]


@pytest.mark.parametrize(("limit", "count", "is_cut_short"), [(0, 7, False), (7, 7, False), (6, 6, True), (2, 2, True)])
def test_short_pages_are_followed_up_to_the_limit(jira, limit, count, is_cut_short):
    jira.page_size = 2
    every = [jira.add_issue() for _ in range(7)]
    queue = tracker_queue(limit)
    assert (keys(queue), queue.is_cut_short) == (every[:count], is_cut_short)


def test_paging_that_never_ends_is_cut_short(jira, monkeypatch):
    jira.fail("GET", "search", Answer(200, {"issues": [], "isLast": False, "nextPageToken": "same"}), times=2)
    assert tracker_queue().is_cut_short
    monkeypatch.setattr("segue.tracker.queue.MAX_PAGES", 3)
    jira.fail("GET", "search", lambda _: Answer(200, {"issues": [], "nextPageToken": str(len(jira.requests))}), times=9)
    assert tracker_queue().is_cut_short
    assert len(jira.seen("GET", "search")) == 5


def test_a_null_token_ends_the_list(jira):
    jira.fail("GET", "search", Answer(200, {"issues": [], "nextPageToken": None}))
    assert not tracker_queue().is_cut_short


def test_jql_narrows_and_other_projects_are_left_out(jira, project):
    jira.configure(project, jql='"labels = agent"')
    jira.leaks = True
    wanted = jira.add_issue(labels=["agent"])
    jira.add_issue()
    jira.add_issue(labels=["agent"], project="ABCD")
    queue = tracker_queue()
    assert (keys(queue), queue.foreign) == ([wanted], 1)


def test_an_empty_queue_is_not_a_bad_token_or_a_wrong_project(jira, project, monkeypatch):
    assert tracker_queue().items == []
    jira.configure(project, project='"NOPE"')
    assert refusal(tracker_queue).code == "not_found"
    monkeypatch.setenv("JIRA_API_TOKEN", "expired")
    assert refusal(tracker_queue).code == "unauthorized"
    jira.fail("GET", "myself", Answer(200, {"accountId": ME}))  # it expires between two calls
    assert refusal(tracker_queue).code == "unauthorized"


@pytest.mark.parametrize(
    ("answer", "code"),
    [
        (Answer(429, None, {"Retry-After": "0"}), "rate_limited"),
        (Answer(503, b"<html>"), "service_unavailable"),
        (DROP, "service_unavailable"),
    ],
)
def test_a_read_is_tried_again_but_not_for_ever(jira, answer, code):
    key = jira.add_issue()
    jira.fail("GET", "search", answer, times=2)
    assert keys(tracker_queue()) == [key]
    jira.fail("GET", "search", answer, times=9)
    assert refusal(tracker_queue).code == code


def test_a_silent_server_times_out(jira, monkeypatch):
    monkeypatch.setattr("segue.core.http.SECONDS", 0.2)
    monkeypatch.setattr("segue.core.http.TRIES", 1)
    over = threading.Event()
    jira.fail("GET", "myself", lambda _: over.wait(60) and None)
    assert "did not answer" in refusal(tracker_queue).message
    over.set()


@pytest.mark.parametrize("body", [b"", b"<html>", b'{"issues": [', b"\xff", [], {}, {"issues": [{"id": "1"}]}])
def test_a_malformed_reply_is_not_an_empty_queue(jira, body):
    jira.fail("GET", "search", Answer(200, body))
    assert refusal(tracker_queue).code == "malformed_reply"


def test_the_command(jira):
    jira.add_issue("Red \x1b]0;title\x07\nalert", assignee=ME)
    jira.add_issue()
    done = run("tracker", "queue", "--limit", 1)
    assert done.stdout.splitlines()[1:] == ["ABC-1  To Do   you       Red ␛]0;title alert"]
    assert "cut short" in done.stderr
    assert run_json("tracker", "queue")["items"][1]["updated_at"] == "2026-01-17T11:34:00Z"
