"""A session's context, from the history provider."""

import json
import os
import time

import pytest

import segue
from segue.context import connections, packets
from segue.context.binding import bind, unbind
from segue.context.connecting import context_connect, context_disconnect
from segue.context.delivering import context_deliver, context_feedback
from segue.context.evidence import evidence_for_session
from segue.context.preparing import context_fetch, context_prepare
from segue.context.readiness import context_doctor
from segue.context.sessions import context_status, session_status
from segue.conversation.private import withheld
from segue.core.workcopy import WorkCopy
from tests.context.planted import ALIAS, EXCERPT, QUERY, WORK_ITEM, assert_discreet, code_of, start
from tests.support import ClaudeFile, git, run, run_json, snapshot


@pytest.fixture
def session(history_context):
    return start()


@pytest.fixture
def remote(home):
    """Of the user's archive."""
    (home / ".gitconfig").write_text("[user]\nname = Someone\n")
    git(home, "init", "-q", "--bare", remote := home.parent / "archive.git")
    segue.archive_init(str(remote))
    return remote


def evidence(session):
    return evidence_for_session(WorkCopy.at(), session)


def test_without_a_policy_or_a_work_item_work_goes_on(project, home):
    assert code_of(context_status) == "no_lease"
    session = segue.session_start(host="claude")["session_id"]
    assert context_status()[3:6] == context_prepare()[3:6] == ("not_configured", "not_selected", "usable")
    assert code_of(context_deliver) == code_of(context_fetch) == "no_work_item"
    assert not (home / ".local/share/segue/context").exists()

    bind(WorkCopy.at(), session, WORK_ITEM)
    assert context_prepare()[3:6] == ("not_configured", "not_configured", "usable")
    assert (code_of(context_deliver), evidence(session)) == ("context_not_configured", None)
    segue.init(context_connection=ALIAS, context_required=True, apply=True)
    unbind(WorkCopy.at(), session)
    assert (context_status()[4:6], evidence(session)) == (("not_selected", "usable"), None)


@pytest.mark.parametrize("key", ["", " - ", "WOMBAT-4417\nsecond", "WOMBAT-4417\x1b[2J", "x" * 201])
def test_a_key_is_one_short_line(project, key):
    assert code_of(bind, WorkCopy.at(), "a" * 32, key) == "usage"


def test_from_the_command_line_nothing_private_is_left_in_the_open(session, project, history_context):
    brief = f".segue/sessions/{session}.json"
    shared = [run("context", "prepare", brief, "--query-stdin", input=f"\ufeff{QUERY}\r\n")]
    shared += [run("context", *words, "--json") for words in (["prepare"], ["fetch"], ["status"], ["doctor"])]
    assert [each.returncode for each in shared] == [0] * 5
    assert json.loads(shared[1].stdout)["data"]["searched"] is False
    assert run_json("context", "status", "--session-id", "ffff", status=1)["code"] == "not_holder"

    for text in (run("context", "deliver").stdout, run_json("context", "deliver", brief)["text"]):
        assert all(each in text for each in (WORK_ITEM, EXCERPT, history_context.id, "<untrusted-"))
        assert_discreet(withheld(text))
    printed = "".join(each.stdout + each.stderr for each in shared)
    assert_discreet(printed + str(snapshot(project).values()))
    assert ALIAS not in printed and str(project.parent) not in printed
    assert git(project, "status", "--porcelain") == "M segue.toml"


def test_a_delivered_packet_reaches_no_archive_and_no_later_packet(session, project, remote):
    context_prepare()
    ClaudeFile(project).user("Build it").shell("segue context deliver", context_deliver().text)
    context_prepare(refresh=True)
    assert "[2]" not in context_deliver().text

    (builder,) = segue.search("Build it").hits
    run_json("archive", "push", builder.id, "--yes")
    objects = git(remote, "cat-file", "--batch-all-objects", "--batch", errors="replace")
    assert "segue context deliver" in objects
    assert_discreet(objects)


def test_the_query_is_kept_only_as_a_hash(session, home):
    context_fetch(query="zebra crossing")
    assert b"zebra" not in b"".join(snapshot(home).values())
    assert "found nothing" in context_deliver().text
    assert context_prepare(query=" zebra\ncrossing ").searched is False
    assert code_of(context_prepare, query=QUERY) == "refresh_required"
    assert code_of(context_prepare, query=" ") == code_of(context_prepare, query="x" * 2001) == "usage"
    assert context_prepare(query=QUERY, refresh=True).searched
    assert EXCERPT in context_deliver().text


def test_history_is_this_repository_s_without_the_asking_conversation(history_context, project, monkeypatch):
    own = ClaudeFile(project).turn(f"Take {WORK_ITEM}", "asking")
    git(project, "worktree", "add", "-q", other := project.parent / "other-tree")
    git(project, "init", "-q", nested := project / "vendored")
    places = {"below": project / "src", "worktree": other, "nested": nested, "elsewhere": project.parent}
    for word, place in places.items():
        ClaudeFile(place).turn(f"About {WORK_ITEM}", f"{word} ghp_{'aB3dE6gH9' * 4} " + "long " * 900)
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", own.id)
    start()
    context_fetch()
    text = context_deliver().text
    assert [word for word in [*places, "asking", "ghp_"] if word in text] == ["below", "worktree"]
    (packet,) = packets.all_of(connections.enabled(ALIAS))
    assert max(len(each.text) for each in packet.retrieved.excerpts) == packets.MAX_TEXT


def test_history_has_what_was_archived_from_other_clones(history_context, project, remote):
    git(project, "remote", "add", "origin", "https://example.com/team/shop")
    for name in ("shop", "bakery"):
        git(project, "init", "-q", clone := project.parent / name)
        git(clone, "remote", "add", "origin", f"git@example.com:team/{name}.git")
        conversation = ClaudeFile(clone).turn(f"About {WORK_ITEM}", f"Said in the {name}")
        segue.archive_push(conversation.id, confirm=True)
        conversation.path.unlink()
    start()
    context_fetch()
    text = context_deliver().text
    assert ("Said in the shop" in text, "bakery" in text) == (True, False)


def test_an_edited_work_order_is_never_overwritten(session, project):
    first = context_prepare(body="Round them.\r\n").work_order
    text = (project / first).read_text()
    assert first.startswith(".segue/work-orders/")
    assert all(each in text for each in ("Builder: claude", "Reviewers: codex", "\nRound them.\n"))
    (project / first).write_text("edited")
    assert context_prepare().work_order == first

    later = [context_prepare(builder="codex").work_order, context_prepare(refresh=True).work_order]
    assert len({first, *later}) == 3
    assert all(each in (project / later[1]).read_text() for each in ("Builder: codex", "Round them."))
    assert ((project / first).read_text(), context_deliver().recipient) == ("edited", "codex")


def test_a_work_order_goes_only_into_the_working_copy(session, project, home):
    (project / "link").symlink_to(home)
    for path in (str(home / "o.md"), "../o.md", "link/o.md", "link", ".git/hooks/pre-commit", "~/o.md", ""):
        assert code_of(context_prepare, output=path) == "unsafe_path"
    assert code_of(context_prepare, output="app.py") == "work_order_exists"
    assert context_status().stage == "selected"

    assert context_prepare(output="./notes/order.md").work_order == "notes/order.md"
    (project / "notes/order.md").write_text("edited")
    assert context_prepare(output="notes/order.md").work_order == context_prepare().work_order == "notes/order.md"
    for change in ({"refresh": True}, {"builder": "codex"}):
        assert code_of(context_prepare, output="notes/order.md", **change) == "work_order_exists"
    assert (project / "notes/order.md").read_text() == "edited"


def test_only_an_approved_participant_receives_it(history_context, project, monkeypatch):
    context_disconnect()
    context_connect("history", allow=["Claude", " codex", "gemini", "devin"])
    session = start(participants=["claude", "codex", "pi", "devin"])
    for builder in ("pi", "gemini", "devin"):  # not allowed, not selected, and unable to take context
        assert code_of(context_prepare, builder=builder) == "recipient_refused"
    context_prepare()
    assert code_of(evidence(session).text_for, "pi") == "recipient_refused"

    monkeypatch.setenv("GEMINI_CLI", "1")
    assert code_of(context_deliver) == code_of(context_feedback, "codex") == "recipient_refused"
    monkeypatch.delenv("GEMINI_CLI")
    monkeypatch.setenv("CODEX_THREAD_ID", "one")
    assert context_deliver().recipient == "codex"
    with (project / "segue.toml").open("a") as file:
        file.write("[roles.codex]\norchestrator = false\nbuilder = false\nreviewer = false\n")
    assert code_of(context_deliver) == "recipient_refused"


@pytest.mark.parametrize("change", ["origin", "alias", "reconnect"])
def test_a_change_fails_closed(session, project, change):
    context_prepare()
    held = evidence(session)
    if change == "origin":
        git(project, "remote", "add", "origin", "https://example.com/other/repository")
    elif change == "alias":
        segue.init(context_connection="other", apply=True)
        context_connect("history", allow=["claude"])
    else:
        context_disconnect()
        context_connect("history", allow=["claude"])
        assert code_of(held.text_for, "claude") == "context_changed"
    commands = (context_status, context_prepare, context_fetch, context_deliver)
    assert {code_of(each) for each in commands} == {"context_changed"}
    assert (session_status(WorkCopy.at(), session).stage, evidence(session)) == ("changed", None)


def test_a_released_lease_ends_delivery(session):
    context_prepare()
    segue.lease_release(session)
    assert code_of(context_deliver) == "no_lease"


@pytest.mark.parametrize(("required", "work"), [(False, "usable"), (True, "paused")])
def test_a_missing_or_expired_packet_pauses_only_work_that_requires_it(session, monkeypatch, required, work):
    def assert_without(stage):
        assert context_status()[4:6] == (stage, work)
        assert code_of(evidence, session) == "context_paused" if required else evidence(session) is None

    segue.init(context_required=required, apply=True)
    assert_without("selected")
    assert context_prepare()[4:6] == ("prepared", "usable")
    assert (evidence(session).required, evidence(session).allowed) == (required, {"claude", "codex"})

    later = time.time() + packets.LIFETIME
    monkeypatch.setattr(time, "time", lambda: later)
    assert_without("expired")
    assert code_of(context_deliver) == code_of(context_prepare) == "context_expired"
    assert context_prepare(refresh=True).stage == "prepared"


def test_feedback_is_private_and_goes_with_its_packet(session, home):
    context_prepare()
    assert code_of(context_feedback, "codex") == "no_feedback"
    pointer = evidence(session).keep_feedback("codex", "a" * 40, "First dingo")
    evidence(session).keep_feedback("codex", "b" * 40, "Second dingo")
    assert context_status().stage == "feedback_waiting"
    assert "First dingo" in run(*pointer.partition("with: segue ")[2].split()).stdout
    text = context_feedback("Codex").text
    assert ("Second dingo" in text, "First" in text, "dingo" in withheld(text)) == (True, False, False)
    assert context_status().stage == "feedback_read"

    for _ in range(packets.MAX_PACKETS):
        assert b"dingo" in b"".join(snapshot(home).values())
        start()
        context_fetch()
    assert len(packets.all_of(connections.enabled(ALIAS))) == 16
    assert b"dingo" not in b"".join(snapshot(home).values())
    assert session_status(WorkCopy.at(), session).stage == "expired"


def test_a_disconnect_removes_the_packets(session, home):
    context_prepare()
    assert context_disconnect() == (True, None)
    assert EXCERPT.encode() not in b"".join(snapshot(home / ".local").values())
    assert (context_disconnect(), context_doctor().readiness) == ((False, None), "identity_unverified")


def test_delivery_from_history_writes_nothing(session, project):
    context_prepare()
    before = snapshot(project.parent)
    assert EXCERPT in context_deliver().text
    assert snapshot(project.parent) == before


def test_an_unsafe_store_is_an_outage(session, home):
    context_prepare()
    os.chmod(home / ".local/share/segue/context", 0o755)
    assert (context_status()[3:6], evidence(session)) == (("unavailable", "store_unreadable", "usable"), None)
    assert code_of(context_deliver) == "unsafe_path"
