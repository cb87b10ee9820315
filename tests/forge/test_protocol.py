"""Each test runs against both forges."""

from datetime import UTC, datetime

import pytest

from segue.forge.labels import COLOURS
from segue.forge.protocol import Ci
from tests.forge.support import failure
from tests.rig.services.server import Answer
from tests.support import git

ODD_BRANCH = "fix/50%#café&a+b"


def test_a_pull_request_is_opened_found_and_described(hub, forge, push):
    head = push(ODD_BRANCH)
    assert forge.pull_from(ODD_BRANCH) is None
    opened = forge.open_pull(ODD_BRANCH, forge.default_branch(), "Mend the total", "Why.")
    assert opened[1:-1] == ("Mend the total", "Why.", "open", False, head, ODD_BRANCH, "main", False, [], hub.login)
    assert opened.url.startswith(f"https://{hub.host}/{hub.repo}/")
    assert forge.pull_from(ODD_BRANCH) == forge.pull(opened.number) == opened
    forge.describe_pull(opened.number, "Better.")
    assert hub.pulls[opened.number].body == "Better."
    assert "already exists" in failure(forge.open_pull, ODD_BRANCH, "main", "Again", "").message


def test_the_head_and_its_ref_follow_a_push(hub, forge, push, project):
    push("topic")
    number = hub.add_pull("topic", labels=["bug"], draft=True)
    head = push("topic", "More")
    pull = forge.pull(number)
    assert (pull.head, pull.is_draft, pull.labels, pull.body) == (head, True, ["bug"], "")
    assert git(project, "ls-remote", "origin", forge.pull_ref(number)).split()[0] == head


@pytest.mark.parametrize("state", ["closed", "merged"])
def test_an_ended_pull_request_is_not_listed(hub, forge, push, state):
    push("topic")
    number = hub.add_pull("topic")
    hub.pulls[number].state = state
    assert (forge.pull(number).state, forge.pulls(5), forge.pull_from("topic")) == (state, [], None)


def test_a_forks_branch_of_the_same_name_is_not_ours(hub, forge, push):
    head = push("topic")
    forks = [hub.add_pull("topic", fork_head=head) for _ in range(3)]
    assert forge.pull(forks[0]).is_from_fork
    assert forge.pull_from("topic") is None
    own = hub.add_pull("topic")
    hub.add_pull("topic", fork_head=head)
    assert forge.pull_from("topic").number == own


def test_pull_requests_come_by_last_update_and_only_needed_pages_are_read(hub, forge, push):
    push("topic")
    numbers = [hub.add_pull("topic") for _ in range(7)]
    hub.pulls[numbers[0]].updated_at = hub.tick()
    assert [each.number for each in forge.pulls(3)] == [numbers[0], numbers[6], numbers[5]]
    assert len(hub.requests) == 2


def test_all_commit_messages_come_whole(hub, forge, push):
    messages = [f"Step {n}\n\nBuilt-by: codex" for n in range(5)]
    push("topic", *messages)
    assert [each.strip() for each in forge.commit_messages(hub.add_pull("topic"))] == messages


def test_a_pull_request_without_commits_has_no_messages(hub, forge, project):
    git(project, "push", "-q", "origin", "main:topic")
    assert forge.commit_messages(hub.add_pull("topic")) == []


def test_commits_that_are_not_listed_yet_are_an_error(hub, forge, push):
    push("topic")
    hub.fail("GET", "/commits$", Answer(200, []))
    assert failure(forge.commit_messages, hub.add_pull("topic")).code == "service_unavailable"


def test_a_file_is_the_branchs_and_not_a_tags(hub, forge, project):
    (project / "src/a b#.toml").write_bytes(b"\xef\xbb\xbfbranch\r\n" * 20)
    git(project, "add", ".")
    git(project, "commit", "-qm", "Add")
    git(project, "push", "-q", "origin", f"HEAD:refs/heads/{ODD_BRANCH}", f"HEAD~:refs/tags/{ODD_BRANCH}")
    git(project, "push", "-q", "origin", "HEAD:refs/tags/only-a-tag")
    assert forge.file("src/a b#.toml", ODD_BRANCH) == b"\xef\xbb\xbfbranch\r\n" * 20
    assert failure(forge.file, "segue.toml", "only-a-tag").code == "not_found"


def test_only_a_missing_file_is_none(hub, forge):
    assert forge.file("absent.toml", "main") is None
    assert forge.file("src", "main") is None
    assert "Branch gone was not found" in failure(forge.file, "segue.toml", "gone").message
    hub.fail("GET", "segue.toml", Answer(404, {"message": "404 Commit Not Found"}))
    assert failure(forge.file, "segue.toml", "main").code == "not_found"
    assert failure(forge.file, "../../user", "main").code == "usage"


def test_a_hidden_repository_is_never_taken_for_an_empty_answer(hub, forge):
    hub.fail("GET", "shop", Answer(404, {"message": "Not Found"}), times=99)
    for call in (
        (forge.file, "segue.toml", "main"),
        (forge.ci, "1" * 40),
        (forge.can_write, hub.login),
        (forge.issues, 5),
    ):
        error = failure(*call)
        assert error.code == "not_found"
        assert hub.token_variable in error.hint


def test_who_can_write(hub, forge):
    hub.writers.add("Keeper")
    hub.add_comment(1, "Hello", author="visitor")
    logins = [hub.login, "keeper", "visitor", "nobody", "robot[bot]"]
    assert [forge.can_write(login) for login in logins] == [True, True, False, False, False]


def test_comments_come_in_order_with_their_edits(hub, forge, push):
    push("topic")
    number = hub.add_pull("topic")
    first = hub.add_comment(number, "one", author="visitor")
    hub.add_comment(number, "two", author=None)
    hub.add_comment(number, "three", edited=True)
    posted = forge.comment(number, "four")
    hub.edit_comment(number, first, "ONE")
    comments = forge.comments(number)
    assert comments[-1] == posted
    assert [each[1:] for each in comments] == [
        ("visitor", "ONE", True),
        (None, "two", False),
        (hub.login, "three", True),
        (hub.login, "four", False),
    ]


def test_issues_come_by_last_update_without_pull_requests(hub, forge, push):
    push("topic")
    old = datetime(2024, 1, 2, tzinfo=UTC)
    a, pull, b, c = (
        hub.add_issue("a", ["bug"]),
        hub.add_pull("topic"),
        hub.add_issue("b", updated_at=old),
        hub.add_issue("c"),
    )
    closed = hub.add_issue("d", ["bug"], "Text")
    hub.issues[closed].state = "closed"

    def numbers(*arguments):
        return [each.number for each in forge.issues(*arguments)]

    assert (numbers(None), numbers(2), numbers(0)) == ([c, a, b], [c, a], [])
    assert (numbers(9, "bug"), numbers(None, "bug", True)) == ([a], [closed, a])
    assert forge.issue(b).updated_at == old
    assert forge.issue(closed)[1:6] == ("d", "Text", False, ["bug"], hub.login)
    assert (
        failure(forge.issue, pull).code == failure(forge.issue, 99).code == failure(forge.pull, a).code == "not_found"
    )


def test_an_update_between_two_pages_hides_no_issue(hub, forge):
    numbers = [hub.add_issue(f"Issue {n}") for n in range(5)]
    hub.fail("GET", "/issues", lambda _: setattr(hub.issues[numbers[0]], "updated_at", hub.tick()), after=True)
    assert sorted(each.number for each in forge.issues(None)) == numbers


def test_filing_makes_only_the_labels_that_are_lacking(hub, forge):
    hub.labels |= {"a": "111111", "b": "111111", "bug": "222222"}
    issue = forge.file_issue("Total is off", "By one.", ["bug", "priority::high"])
    assert (issue.labels, hub.issues[issue.number].body) == (["bug", "priority::high"], "By one.")
    assert (hub.labels["bug"], hub.labels["priority::high"]) == ("222222", COLOURS["priority::high"])
    assert len(hub.seen("POST", "/labels")) == 1


def test_a_label_that_was_made_meanwhile_is_no_error(hub, forge):
    hub.fail("POST", "/labels", lambda _: hub.labels.update(bug="222222"))
    assert forge.file_issue("Total is off", "", ["bug"]).labels == ["bug"]


def test_labels_that_the_forge_drops_are_reported(hub, forge):
    hub.writers.clear()
    error = failure(forge.file_issue, "Total is off", "", ["bug"])
    assert (error.code, "issues/1 was filed" in error.message) == ("unauthorized", True)


def test_closing_takes_status_labels_off_and_can_be_repeated(hub, forge):
    issue = forge.issue(hub.add_issue("Done", ["bug", "status:in-progress", "Status: on/off?"]))
    forge.close_issue(issue)
    forge.close_issue(issue)
    assert (hub.issues[issue.number].state, hub.issues[issue.number].labels) == ("closed", ["bug"])


def test_ci_is_the_worst_check_without_segues_own(hub, forge, push):
    head = push("topic")
    forge.set_status(forge.pull(hub.add_pull("topic")), "failure", "Blocked")
    assert forge.ci(head) == forge.ci("1" * 40) == Ci("none", [])
    for name in "abc":
        hub.set_ci(head, "passed", name)
    assert forge.ci(head) == Ci("passed", [])
    hub.set_ci(head, "pending", "d")
    assert forge.ci(head) == Ci("pending", [])
    hub.set_ci(head, "failed", "a")
    assert forge.ci(head) == Ci("failed", ["a"])


def test_a_status_is_sent_only_when_it_changes(hub, forge, push):
    head = push("topic")
    pull = forge.pull(hub.add_pull("topic"))
    steps = [("pending", "Two to go"), ("pending", "One to go"), ("success", ""), ("pending", "New"), ("failure", "No")]
    for step in steps:
        assert forge.set_status(pull, *step)
        writes = len(hub.writes())
        assert not forge.set_status(pull, *step)
        assert len(hub.writes()) == writes
    assert hub.statuses[head] == steps


def test_a_long_description_is_cut_the_same_each_time(hub, forge, push):
    head = push("topic")
    pull, text = forge.pull(hub.add_pull("topic")), "Waits\nfor 🙂 \ud83d" + "x" * 300
    assert [forge.set_status(pull, "pending", text) for _ in range(2)] == [True, False]
    ((_, sent),) = hub.statuses[head]
    assert (len(sent), sent[:13], sent[-1]) == (
        {"github": 140, "gitlab": 255}[hub.kind],
        "Waits for \ufffd \ufffd",
        "…",
    )


@pytest.mark.parametrize("title", ["Draft: the terms", " [draft] terms", "(DRAFT) terms"])
def test_a_title_does_not_make_a_draft(forge, push, title):
    push("topic")
    pull = forge.open_pull("topic", "main", title, "")
    assert not pull.is_draft
    assert pull.title.replace("\u2060", "").strip() == title.strip()
