import itertools

import pytest

import segue
from segue.context import connections, packets, publications
from segue.context.attaching import attach_if_bound, context_attach
from segue.context.delivering import context_feedback
from segue.context.evidence import evidence_for_revision
from segue.context.preparing import context_prepare
from segue.context.sessions import context_status
from segue.core.workcopy import WorkCopy
from segue.forge.marks import InputMark
from segue.forge.text import mark_of
from tests.context.planted import ALIAS, EXCERPT, assert_discreet, code_of, start, was_killed
from tests.rig.services.server import DROP, Answer
from tests.support import git, run_json, snapshot

COMMENTS = "/(comments|notes)$"
one_forge = pytest.mark.parametrize("hub", ["github"], indirect=True)


@pytest.fixture
def session(hub, history_context, project):
    """Prepared, with pull request 1."""
    push(project)
    hub.add_pull("change")
    session = start()
    context_prepare()
    return session


def push(project):
    git(project, "commit", "-q", "--allow-empty", "-m", "A change")
    git(project, "push", "-q", "origin", "HEAD:refs/heads/change")
    return git(project, "rev-parse", "HEAD")


def marks(hub):
    return [mark_of("input", each.body, InputMark) for each in hub.comments[1]]


def attach(**options):
    return context_attach(1, apply=True, **options)


def is_uncertain():
    return bool((saved := publications.load(publications.name_of(WorkCopy.at(), 1))) and saved.is_uncertain)


def test_a_packet_is_attached_once_and_serves_a_review_after_the_session(session, hub, home):
    before = snapshot(home)
    assert run_json("context", "attach", "--pr", 1)["outcome"] == "previewed"
    assert (hub.writes(), snapshot(home)) == ([], before)

    revision = run_json("context", "attach", "--pr", 1, "--apply")["revision"]
    assert (attach().outcome, context_status().stage) == ("already_attached", "attached")
    assert marks(hub) == [InputMark(1, hub.pulls[1].head, revision, "available")]
    evidence = evidence_for_revision(revision)
    assert_discreet(sent := str(hub.requests))
    assert ALIAS not in sent and evidence.handle not in sent

    segue.lease_release(session)
    assert EXCERPT in evidence.text_for("codex")
    assert f"--revision {revision}" in evidence.keep_feedback("codex", hub.pulls[1].head, "A dingo")
    assert "A dingo" in context_feedback("codex", revision=revision).text
    assert code_of(evidence_for_revision, "0" * 32) == "context_missing"


@one_forge
def test_a_new_head_or_packet_or_an_edit_takes_a_new_revision(session, hub, project):
    first = attach().revision
    head = push(project)
    second = attach()
    assert (second.head, code_of(evidence_for_revision, first)) == (head, "context_superseded")
    context_prepare(refresh=True)
    assert (context_status().stage, code_of(evidence_for_revision, second.revision)) == ("prepared", "context_missing")
    attach()
    hub.edit_comment(1, hub.comments[1][-1].id)
    attach()
    assert len({each.revision for each in marks(hub)}) == 4


@one_forge
def test_the_ninth_attachment_evicts_the_first_with_its_feedback(session, hub, project):
    for _ in range(9):
        done = attach()
        evidence_for_revision(done.revision).keep_feedback("codex", done.head, "Findings")
        push(project)
    (packet,) = packets.all_of(connections.enabled(ALIAS))
    heads = [each.head for each in marks(hub)][1:]
    assert [each.head for each in packet.attachments] == [each.head for each in packet.feedback] == heads


def test_a_lost_reply_is_reconciled(session, hub):
    hub.fail("POST", COMMENTS, DROP, after=True)
    assert code_of(attach) == code_of(context_prepare, refresh=True) == "publication_uncertain"
    assert (is_uncertain(), context_status()[4:6]) == (True, ("publication_uncertain", "paused"))
    assert "--apply" in context_attach(1).next_action and is_uncertain()
    done = attach(retry_uncertain=True)
    assert (done.outcome, len(marks(hub)), is_uncertain()) == ("already_attached", 1, False)
    assert EXCERPT in evidence_for_revision(done.revision).text_for("codex")


@one_forge
def test_a_lost_request_is_sent_again_only_when_asked_and_with_its_revision(session, hub):
    hub.fail("POST", COMMENTS, Answer(502))
    assert code_of(attach) == "publication_uncertain"
    hub.add_comment(1, hub.writes()[0].body["body"], author="stranger")
    assert code_of(attach) == code_of(attach, unavailable=True) == "publication_uncertain"
    assert attach(retry_uncertain=True).outcome == "posted"
    first, second = hub.writes()
    assert (first.body, is_uncertain()) == (second.body, False)


@one_forge
def test_a_refusal_or_a_closed_pull_request_leaves_nothing_uncertain(session, hub):
    hub.fail("POST", COMMENTS, Answer(422))
    assert (code_of(attach), is_uncertain(), context_status().stage) == ("service_refused", False, "prepared")
    hub.fail("POST", COMMENTS, DROP)
    assert code_of(attach) == "publication_uncertain"
    hub.pulls[1].state = "closed"
    assert (code_of(attach), is_uncertain()) == ("not_open", False)


@one_forge
def test_a_head_that_moves_while_posting_is_reported(session, hub, project):
    hub.fail("POST", COMMENTS, lambda _: push(project) and None)
    assert code_of(attach) == "head_changed"
    assert attach().head == hub.pulls[1].head


@one_forge
def test_an_untrusted_account_posts_only_once(session, hub):
    hub.writers.clear()
    assert (code_of(attach), code_of(attach), len(marks(hub))) == ("untrusted_author", "untrusted_author", 1)


@one_forge
def test_an_outage_is_required_if_either_policy_says_so(session, hub, project):
    assert attach(unavailable=True).state == "optional_unavailable"
    assert (attach(unavailable=True).outcome, context_status().stage) == ("already_attached", "declared_unavailable")
    segue.init(context_required=True, apply=True)
    assert attach(unavailable=True).state == "required_unavailable"
    git(project, "commit", "-qam", "Require context")
    git(project, "push", "-q", "origin", "HEAD:main")
    segue.init(context_required=False, apply=True)
    assert attach(unavailable=True)[0::3] == ("already_attached", "required_unavailable")
    assert evidence_for_revision(attach().revision).required


@one_forge
def test_closing_attaches_only_what_there_is(session, hub):
    copy = WorkCopy.at()
    assert attach_if_bound(copy, session, 1, True).outcome == "posted"
    assert attach_if_bound(copy, "0" * 32, 1, True) is None
    unprepared = start()
    assert attach_if_bound(copy, unprepared, 1, True).outcome == "skipped"
    segue.init(context_required=True, apply=True)
    assert code_of(attach_if_bound, copy, unprepared, 1, True) == "context_paused"
    segue.init(without_context=True, apply=True)
    assert (attach_if_bound(copy, session, 1, True), len(marks(hub))) == (None, 1)


@one_forge
def test_a_kill_at_any_step_never_makes_a_second_comment(session, hub, project):
    for step in itertools.count(1):
        head = push(project)
        if not was_killed(step, "context", "attach", "--pr", 1, "--apply"):
            break
        if head not in [each.head for each in marks(hub)]:
            assert (is_uncertain(), code_of(attach)) == (True, "publication_uncertain")
            attach(retry_uncertain=True)
        done = attach()
        assert [each.revision for each in marks(hub) if each.head == head] == [done.revision]
        assert evidence_for_revision(done.revision) and context_status().stage == "attached"
    assert step > 5
