import pytest

from segue.forge.protocol import STATUS, Ci
from tests.forge.support import failure, only
from tests.rig.services.server import Answer
from tests.support import git, run_json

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


def test_the_status_joins_the_merge_requests_own_pipeline_even_if_the_branchs_is_newer(hub, forge, pull):
    own = hub.add_pipeline(pull.head, forge.pull_ref(pull.number))
    hub.add_pipeline(pull.head, "another-branch")
    hub.add_pipeline(pull.head, "topic")
    assert forge.set_status(pull, "success", "Fine")
    again = hub.add_pipeline(pull.head, forge.pull_ref(pull.number))
    assert forge.set_status(pull, "success", "Fine")
    assert pipelines_with_the_status(hub, pull.head) == [own["id"], again["id"]]
    assert len(hub.pipelines) == 4


def test_the_status_joins_a_merged_results_pipeline_of_this_head_only(hub, forge, pull, push, project):
    merge = git(project, "commit-tree", "HEAD^{tree}", "-p", "HEAD", "-p", pull.head, "-m", "Merge")
    git(project, "push", "-q", "origin", f"{merge}:refs/merge-requests/{pull.number}/merge")
    merged = hub.add_pipeline(merge, f"refs/merge-requests/{pull.number}/merge")
    assert [forge.set_status(pull, "failure", "No") for _ in range(2)] == [True, False]
    assert (pipelines_with_the_status(hub, merge), len(hub.pipelines)) == ([merged["id"]], 1)

    newer = push("topic")
    forge.set_status(forge.pull(pull.number), "success", "Fine")
    assert (hub.statuses[merge], hub.statuses[newer]) == ([("failure", "No")], [("success", "Fine")])


@pytest.mark.parametrize("has_pipeline_in_fork", [False, True])
def test_a_forks_status_is_applied_only_where_it_can_block_the_merge(hub, forge, push, has_pipeline_in_fork):
    head = push("theirs")
    number = hub.add_pull("main", fork_head=head)
    hub.add_pipeline(head, "main")  # our own branch of the same name
    if has_pipeline_in_fork:
        hub.add_pipeline(head, forge.pull_ref(number), project_id=8)
    command = ("merge-check", "--pr", str(number), "--apply")
    check = run_json(*command, status=1)
    assert (check["applied"], hub.writes()) == (False, [])
    assert "would block nothing" in check["warning"]

    ours = hub.add_pipeline(head, forge.pull_ref(number))
    assert run_json(*command, status=1)["applied"]
    assert pipelines_with_the_status(hub, head) == [ours["id"]]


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
