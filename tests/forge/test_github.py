import pytest

from segue.forge.protocol import Ci
from tests.forge.support import failure, only
from tests.rig.services.server import Answer

pytestmark = only("github")
SPENT = {"x-ratelimit-remaining": "0"}


@pytest.mark.parametrize(
    ("answer", "pause"),
    [
        (Answer(403, {}, {"retry-after": "7", **SPENT, "x-ratelimit-reset": "9000"}), 7),
        (Answer(403, {}, {**SPENT, "x-ratelimit-reset": "1030"}), 31),
        (Answer(429, {}, {**SPENT, "x-ratelimit-reset": "900"}), 1),
        (Answer(403, {"message": "You have exceeded a secondary rate limit."}), 60),
        (Answer(429), 60),
    ],
)
def test_a_short_limit_is_waited_out(hub, forge, pauses, monkeypatch, answer, pause):
    monkeypatch.setattr("segue.forge.rest.time", lambda: 1000)
    hub.fail("GET", "", answer)
    assert (forge.default_branch(), pauses) == ("main", [pause])


def test_a_long_limit_and_a_plain_refusal_fail_at_once(hub, forge, pauses, monkeypatch):
    monkeypatch.setattr("segue.forge.rest.time", lambda: 1000)
    hub.fail("GET", "", Answer(403, {}, {**SPENT, "x-ratelimit-reset": "2799"}))
    hub.fail("GET", "", Answer(403, {"message": "Resource not accessible"}, {"x-ratelimit-remaining": "9"}))
    limit, refusal = failure(forge.default_branch), failure(forge.default_branch)
    assert (limit.code, limit.hint) == ("rate_limited", "Try again in 1800 seconds.")
    assert (refusal.code, pauses) == ("unauthorized", [])
    assert hub.requests[0].headers["x-github-api-version"] == "2022-11-28"


def test_more_commits_than_are_listed_are_refused(hub, forge):
    hub.fail("GET", "/pulls/1$", Answer(200, {"commits": 251}))
    assert failure(forge.commit_messages, 1).code == "too_large"


def test_statuses_and_check_runs_both_count(hub, forge, push):
    head = push("topic")
    hub.add_check(head, "docs", "skipped")
    assert forge.ci(head).state == "none"
    hub.add_check(head, "tests", "cancelled")
    assert forge.ci(head) == Ci("failed", ["tests"])
    hub.add_check(head, "tests", "success")
    hub.add_check(head, "Segue/Merge-Check", "pending", is_status=True)
    assert forge.ci(head).state == "passed"
    hub.add_check(head, "new", "a word from the future")
    assert forge.ci(head).state == "pending"
    for name, state in (("a", "success"), ("b", "success"), ("deploy", "error")):
        hub.add_check(head, name, state, is_status=True)
    hub.add_check(head, "build", "timed_out")
    hub.add_check(head, "build", "success")  # another workflow's job of the same name
    assert forge.ci(head) == Ci("failed", ["build", "deploy"])


def test_a_deleted_fork_and_a_deleted_author(hub, forge, push):
    push("topic")
    pull = hub.as_pull(hub.pulls[hub.add_pull("topic")])
    hub.fail("GET", "/pulls/1", Answer(200, pull | {"user": None, "head": pull["head"] | {"repo": None}}))
    found = forge.pull(1)
    assert (found.is_from_fork, found.author) == (True, None)


def test_a_transferred_issue_is_not_followed(hub, forge):
    other = hub.add_issue("Another")
    hub.fail("GET", "/issues/9", Answer(301, {}, {"Location": f"{hub.url}/api/v3/repositories/7/issues/{other}"}))
    assert failure(forge.issue, 9).code == "not_found"


def test_a_file_that_is_too_large_is_not_taken_for_empty(hub, forge):
    hub.fail("GET", "/contents/", Answer(200, {"type": "file", "encoding": "none", "content": ""}))
    assert "too large" in failure(forge.file, "segue.toml", "main").message


def test_a_fine_grained_token_sees_statuses_and_workflows_and_never_guesses_a_pass(hub, forge, push):
    head = push("topic")
    hub.add_check(head, "deploy", "failure", is_status=True)
    hub.add_check(head, "tests", "failure")
    hub.refused = ["check-runs"]
    assert forge.ci(head) == Ci("failed", ["deploy", "tests"])
    hub.refused = ["check-runs", "runs"]
    assert forge.ci(head) == Ci("failed", ["deploy"])
    hub.add_check(head, "deploy", "success", is_status=True)
    assert failure(forge.ci, head).hint == "Give the token read access to Actions."


def test_a_rate_limit_on_check_runs_is_not_taken_for_a_missing_permission(hub, forge, push):
    hub.fail("GET", "check-runs", Answer(403, {}, {"retry-after": "900"}))
    assert failure(forge.ci, push("topic")).code == "rate_limited"
