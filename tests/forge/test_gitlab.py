import pytest

from segue.forge.protocol import STATUS, Ci
from tests.forge.support import failure, only
from tests.rig.services.server import Answer

pytestmark = only("gitlab")


@pytest.fixture
def pull(hub, forge, push):
    push("topic")
    return forge.pull(hub.add_pull("topic"))


def pipelines_with_the_status(hub, commit):
    return [job["pipeline_id"] for job in hub.jobs(commit) if job["name"] == STATUS]


@pytest.mark.parametrize(("headers", "pause"), [({"Retry-After": "9"}, 9), ({"RateLimit-Reset": "1004"}, 5), ({}, 20)])
def test_a_limit_is_waited_out(hub, forge, pull, pauses, monkeypatch, headers, pause):
    monkeypatch.setattr("segue.forge.rest.time", lambda: 1000)
    hub.fail("POST", "/notes", Answer(429, b"Retry later", headers))
    forge.comment(pull.number, "Hello")
    assert (len(hub.comments[pull.number]), pauses) == (1, [pause])


def test_the_status_joins_the_merge_requests_own_pipeline_and_each_new_one(hub, forge, pull):
    own = hub.add_pipeline(pull.head, forge.pull_ref(pull.number))
    hub.add_pipeline(pull.head, "another-branch")
    assert forge.set_status(pull, "success", "Fine")
    again = hub.add_pipeline(pull.head, "topic")
    assert forge.set_status(pull, "success", "Fine")
    assert pipelines_with_the_status(hub, pull.head) == [own["id"], again["id"]]
    assert len(hub.pipelines) == 3


def test_a_forks_status_is_not_put_on_our_branch_of_that_name(hub, forge, push):
    pull = forge.pull(hub.add_pull("main", fork_head=push("theirs")))
    assert [forge.set_status(pull, "failure", "No") for _ in range(2)] == [True, False]
    assert [each["ref"] for each in hub.pipelines] == [forge.pull_ref(pull.number)]


def test_a_busy_status_is_tried_again_but_not_for_ever(hub, forge, pull, pauses):
    busy = Answer(409, {"message": "Another update to this commit status is in progress"})
    hub.fail("POST", "/statuses/", busy, times=5)
    assert "in progress" in failure(forge.set_status, pull, "success", "Fine").message
    assert forge.set_status(pull, "success", "Fine")
    assert hub.statuses[pull.head] == [("success", "Fine")]


def test_optional_jobs_and_older_pipelines_do_not_count(hub, forge, pull):
    hub.add_check(pull.head, "tests", "failed")
    hub.add_pipeline(pull.head, "topic")
    hub.add_check(pull.head, "tests", "success")
    hub.add_check(pull.head, "style", "failed", allow_failure=True)
    hub.add_check(pull.head, "deploy", "manual", allow_failure=True)
    assert forge.ci(pull.head) == Ci("passed", [])
    hub.add_check(pull.head, "approve", "manual")
    assert forge.ci(pull.head).state == "pending"


def test_reporters_and_blocked_developers_cannot_write(hub, forge):
    hub.reporters.add("reader")
    assert not forge.can_write("reader")
    hub.fail("GET", "/members/", Answer(200, {"access_level": 40, "state": "blocked"}))
    assert not forge.can_write(hub.login)


def test_a_backdated_comment_keeps_its_place(hub, forge, pull):
    for body in ("first", "second"):
        hub.add_comment(pull.number, body)
    last = hub.comments[pull.number][-1]
    last.created_at = last.updated_at = last.created_at.replace(year=2000, day=1)
    assert [each.body for each in forge.comments(pull.number)] == ["first", "second"]


def test_a_comment_of_quick_actions_alone_is_an_error(hub, forge, pull):
    assert "quick actions" in failure(forge.comment, pull.number, "/close").message
    assert hub.quick_actions == ["close"]
