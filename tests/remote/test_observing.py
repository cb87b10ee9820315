import pytest

from segue.core.paths import data_dir
from segue.remote import jobs
from segue.remote.jobs import MAX_RESULT, latest_result, remote_result, remote_simulate
from segue.remote.status import STATES
from tests.remote.jobs import ALIAS, cancel, collect, dispatch, message, refusal, status
from tests.rig.services.devin import problem
from tests.rig.services.server import DROP, Answer
from tests.support import snapshot


@pytest.fixture
def session(devin):
    dispatch()
    return devin.sessions[0]


@pytest.mark.parametrize(
    ("raw", "detail", "is_archived", "without_result", "with_result"),
    [
        ("new", None, False, "starting", "complete"),
        ("claimed", None, False, "starting", "complete"),
        ("resuming", None, False, "starting", "complete"),
        ("running", None, False, "working", "complete"),
        ("running", "working", False, "working", "complete"),
        ("running", "finished", False, "result_missing", "complete"),
        ("running", "waiting_for_user", False, "user_input_required", "complete"),
        ("running", "waiting_for_approval", False, "approval_required", "waiting_for_approval"),
        ("running", "a_later_detail", False, "unknown_state", "unknown"),
        ("a_later_status", None, False, "unknown_state", "unknown"),
        ("error", None, True, "failed", "failed"),
        ("suspended", "error", False, "failed", "failed"),
        ("suspended", "user_request", False, "suspended", "suspended"),
        ("suspended", "a_later_detail", False, "suspended", "suspended"),
        ("suspended", "usage_limit_exceeded", False, "limit_reached", "suspended"),
        ("suspended", "inactivity", False, "suspended", "complete"),
        ("suspended", "user_request", True, "archived", "complete"),
        ("exit", None, False, "terminated", "complete"),
    ],
)
def test_states_and_when_a_result_counts(session, raw, detail, is_archived, without_result, with_result):
    session.set(raw, detail).is_archived = is_archived
    assert (collect().reason, remote_result(ALIAS)) == (without_result, None)
    session.finish().set(raw, detail)
    job = collect()
    assert (job.state, job.counters.collected) == (with_result, with_result == "complete")


@pytest.mark.parametrize("change", [{"request": "other"}, {"head": "--all"}, {"head": "a" * 40 + "\n"}, {"summary": 3}])
def test_an_invalid_result_is_none(session, change):
    session.finish().output |= change
    assert (collect().reason, latest_result(ALIAS)) == ("result_missing", None)


def test_only_the_answer_to_the_latest_message_counts_and_the_first_is_kept(session, monkeypatch):
    session.finish(summary="First.")
    assert (status().next_action, collect().next_action) == ("collect", "none")
    assert message().state == status().state == "running"
    session.set("running", "finished")  # it has not taken the message up yet
    assert (status().state, latest_result(ALIAS)) == ("running", None)
    monkeypatch.setattr(jobs, "WAKING_SECONDS", 0)
    assert status()[2:4] == ("waiting_for_user", "result_missing")
    session.finish("devin/more", "b" * 40, "Second.")
    assert status().state == collect().state == "complete"
    assert (latest_result(ALIAS).head, remote_result(ALIAS).summary) == ("b" * 40, "First.")
    assert b"Second." not in b"".join(snapshot(data_dir()).values())


def test_a_message_that_may_have_arrived_outdates_the_result(devin, session):
    session.finish()
    devin.fail("POST", "", DROP, after=True)
    message()
    assert (latest_result(ALIAS), collect().counters.collected) == (None, 0)


def test_a_scripted_agent_answers_each_text(devin):
    devin.on_text = lambda session: session.finish(summary=f"Text {len(session.texts)}.")
    dispatch()
    message()
    assert latest_result(ALIAS).summary == "Text 2."


def test_an_oversized_result_is_not_kept(session):
    session.finish(summary="é" * (MAX_RESULT // 2))
    assert (refusal(collect), remote_result(ALIAS)) == ("too_large", None)
    session.finish(summary="x" * (MAX_RESULT - 200))
    assert collect().counters.collected == 1


@pytest.mark.parametrize("answer", [problem(429, **{"Retry-After": "0"}), problem(429), problem(503), DROP])
def test_a_read_is_tried_again(devin, session, answer):
    devin.fail("GET", "", answer, times=2)
    assert status().state == "running"


@pytest.mark.parametrize(
    ("answer", "code"),
    [
        (problem(429, **{"Retry-After": "3600"}), "rate_limited"),
        (problem(500, "planted"), "service_unavailable"),
        (problem(404, "planted"), "not_found"),
        (Answer(200, b"planted"), "malformed_reply"),
        (Answer(200, {"session_id": "another", "status": "exit"}), "malformed_reply"),
    ],
)
def test_a_read_that_keeps_failing_is_an_error(devin, session, answer, code):
    devin.fail("GET", "", answer, times=9)
    assert refusal(status) == code


def test_the_fake_can_be_set_to_every_state():
    assert dispatch(provider=None).provider == "fake"
    for state in STATES:
        assert remote_simulate(ALIAS, state).state == status().state == state
    assert remote_simulate(ALIAS, " Waiting-For-Approval", result={}).state == "waiting_for_approval"
    assert remote_simulate(ALIAS, "archived", result={"summary": "Mine."}).state == "complete"
    assert (collect().counters.collected, remote_result(ALIAS).summary) == (1, "Mine.")
    message()
    assert status().state == "running"
    cancel("stop")
    assert status().state == "terminated"
    assert refusal(remote_simulate, ALIAS, "planted") == "usage"


def test_a_live_job_cannot_be_simulated(session):
    assert refusal(remote_simulate, ALIAS, "complete") == "job_changed"
