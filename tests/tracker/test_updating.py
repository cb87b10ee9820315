import pytest

from segue.core.workcopy import WorkCopy
from segue.forge.detect import forge_of
from segue.tracker.comments import document
from segue.tracker.updating import tracker_mutate, tracker_pr_sync
from tests.rig.services.jira import ME, OTHER
from tests.rig.services.server import Answer
from tests.support import git, run, run_json, snapshot
from tests.tracker.support import PULL, refusal, states, sync

ALL = {"claim": True, "transition": "in_progress", "comment": "Starting."}


def test_preview_then_apply_then_nothing(jira, home):
    key = jira.add_issue()
    assert states(tracker_mutate(key, **ALL)) == ["planned"] * 3
    assert (jira.writes(), snapshot(home)) == ([], {})
    update = tracker_mutate(key, **ALL, apply=True)
    assert (states(update), update.status) == (["done"] * 3, "In Progress")
    assert states(tracker_mutate(key, **ALL, apply=True)) == ["already"] * 3
    assert (jira.assignee(key), jira.status(key), len(jira.writes())) == (ME, "In Progress", 3)
    assert jira.comments(key)[0].startswith("Starting.\n\nPosted by Segue (")


def test_writes_are_off_until_the_settings_turn_them_on(jira, project):
    jira.configure(project, writes=None)
    key = jira.add_issue()
    assert refusal(tracker_mutate, key, **ALL, apply=True).code == refusal(sync, key).code == "writes_disabled"
    assert jira.requests == []
    assert not tracker_mutate(key, **ALL).writes_enabled


@pytest.mark.parametrize(
    "typed", [" abc-1\n", "ABC-01", "{}/browse/ABC-1?focusedCommentId=3", "{}/jira/boards/1?selectedIssue=ABC-1"]
)
def test_keys_as_people_type_them(jira, typed):
    key = jira.add_issue()
    assert tracker_mutate(typed.format(jira.url), claim=True).key == key


@pytest.mark.parametrize(
    ("key", "options", "code"),
    [
        ("XYZ-1", ALL, "wrong_project"),
        ("10001", ALL, "usage"),
        ("ABC-1/../../myself", ALL, "usage"),
        ("https://other.test/browse/ABC-1", ALL, "usage"),
        ("ABC-1", {}, "usage"),
        ("ABC-1", {"transition": "41"}, "usage"),
        ("ABC-1", ALL | {"comment": " \n\x00"}, "usage"),
        ("ABC-1", ALL | {"comment": "x" * 32_001}, "too_large"),
        ("ABC-1", ALL | {"comment": "🦦" * 16_001}, "too_large"),
    ],
)
def test_bad_input_is_refused_before_any_call(jira, key, options, code):
    assert refusal(tracker_mutate, key, **options, apply=True).code == code
    assert jira.requests == []


def test_a_moved_or_missing_issue_is_not_written(jira, monkeypatch):
    jira.move(key := jira.add_issue(), "XYZ-9")
    assert refusal(tracker_mutate, key, **ALL, apply=True).code == refusal(sync, key).code == "wrong_project"
    assert refusal(tracker_mutate, "ABC-5", **ALL, apply=True).code == "not_found"
    monkeypatch.setenv("JIRA_API_TOKEN", "expired")
    assert refusal(tracker_mutate, "ABC-5", **ALL, apply=True).code == "unauthorized"
    assert jira.writes() == []


def test_a_claim_takes_nothing_from_anyone_and_stops_the_rest(jira):
    assert refusal(tracker_mutate, jira.add_issue(assignee=OTHER), **ALL, apply=True).code == "already_claimed"
    assert jira.writes() == []


def test_a_claim_that_someone_overwrites_is_lost(jira):
    key = jira.add_issue()
    jira.fail("PUT", "assignee", lambda _: setattr(jira.issues[key], "assignee", OTHER), after=True)
    assert refusal(tracker_mutate, key, **ALL, apply=True).code == "already_claimed"
    assert (jira.assignee(key), len(jira.writes())) == (OTHER, 1)


def test_a_comment_is_plain_text_without_secrets(jira):
    key, secret = jira.add_issue(), "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
    tracker_mutate(key, comment=f"\n  *a* [~b] <i>\r\nc \x1b[31m\ud800\n \n\n{secret}\n", apply=True)
    assert jira.comments(key)[0].startswith("  *a* [~b] <i>\nc \ufffd\n\n<REDACTED:")
    nodes = [node for each in jira.writes()[0].body["body"]["content"] for node in each["content"]]
    assert {(node["type"], "marks" in node) for node in nodes} == {("text", False), ("hardBreak", False)}
    assert states(tracker_mutate(key, comment="x" * 32_000, apply=True)) == ["done"]


def test_only_your_own_marker_counts_on_any_page(jira):
    key, jira.page_size = jira.add_issue(), 2
    for _ in range(5):
        jira.add_comment(key, document("Ready."), OTHER)
    assert states(tracker_mutate(key, comment="Ready.", apply=True)) == ["done"]
    assert states(tracker_mutate(key, comment="Ready. \r\n", apply=True)) == ["already"]
    assert states(tracker_mutate(key, comment="Ready now.", apply=True)) == ["done"]


@pytest.mark.parametrize(
    "page", [{"comments": [], "startAt": 0, "total": 3}, {"comments": [], "startAt": 9, "total": 3}]
)
def test_nothing_is_posted_if_not_all_comments_were_seen(jira, page):
    jira.fail("GET", "comment", Answer(200, page))
    assert refusal(tracker_mutate, jira.add_issue(), **ALL, apply=True).code == "malformed_reply"
    assert jira.writes() == []


def test_a_pull_request_from_draft_to_merged(jira):
    key = jira.add_issue()
    assert refusal(sync, key, "ready_for_review", is_draft=True).code == "pull_not_ready"
    assert states(sync(key, is_draft=True, apply=False)) == ["planned", "planned"]
    assert jira.writes() == []
    assert sync(key, is_draft=True).status == "In Progress"
    assert states(sync(key)) == ["already", "done"]
    assert states(sync(key)) == ["already", "already"]
    assert states(sync(key, state="merged", title="Renamed")) == ["done"]
    assert refusal(sync, key, "ready_for_review", state="closed").code == "pull_not_ready"
    assert (jira.status(key), jira.links(key)) == ("In Review", [PULL.url])
    assert jira.issues[key].links[0]["object"]["title"] == "#7 Renamed"
    sync(key, url="https://forge.test/pull/8")
    assert len(jira.links(key)) == 2


def test_the_command(jira, project):
    key, note = jira.add_issue(), project / "note.txt"
    note.write_bytes("\ufeffCafé\r\nopen\r\n".encode())
    words = ["tracker", "mutate", key, "--claim", "--transition", "in_progress", "--comment-file", note]
    assert run(*words).stdout.endswith("Nothing was changed. Add --apply to do it.\n")
    assert [step["action"] for step in run_json(*words, "--apply")["steps"]] == ["claim", "transition", "comment"]
    assert states(tracker_mutate(key, comment="Café\nopen")) == ["already"]
    note.write_bytes("Café".encode("utf-16"))
    assert "UTF-8" in run_json(*words, status=2)["hint"]


def test_pr_sync_reads_the_forge(jira, hub, project):
    key = jira.add_issue()
    git(project, "switch", "-qc", "fix")
    assert refusal(tracker_pr_sync, key, apply=True).code == refusal(tracker_pr_sync, key, 99).code == "not_found"
    assert tracker_pr_sync(key, milestone="In-Progress", apply=True).status == "In Progress"
    git(project, "commit", "-q", "--allow-empty", "-m", "Fix")
    git(project, "push", "-q", "origin", "fix")
    hub.add_pull("fix")
    assert run_json("tracker", "pr-sync", key, "--pr", 1, "--apply")["status"] == "In Review"
    assert states(tracker_pr_sync(key, apply=True)) == ["already", "already"]
    assert jira.links(key) == [forge_of(WorkCopy.at()).pull(1).url]
    assert hub.writes() == []


def test_a_comment_is_hidden_from_a_service_desks_customers(jira):
    key = jira.add_issue()
    tracker_mutate(key, comment="The fault is in our billing code", apply=True)
    assert [comment["jsdPublic"] for comment in jira.issues[key].comments] == [False]
