import pytest

from segue.remote.requests import MAX_KEYS
from tests.remote.jobs import FOLLOW_UP, REQUEST, cancel, collect, dispatch, message, refusal, status
from tests.rig.services.devin import problem
from tests.rig.services.server import DROP, Answer

BOTH = pytest.mark.parametrize(("send", "method"), [(message, "POST"), (cancel, "DELETE")])


@pytest.fixture
def session(devin):
    dispatch()
    devin.requests.clear()
    return devin.sessions[0]


def test_a_completed_key_does_nothing_and_cannot_be_reused(devin, session):
    assert message() == message(f"{REQUEST.upper()} ", text=f"{FOLLOW_UP}\r\n")
    assert refusal(message, text="Other.") == refusal(cancel) == "request_changed"
    assert cancel("stop") == cancel("stop")
    assert [each.method for each in devin.writes()] == ["POST", "DELETE"]
    assert session.texts[1].startswith(FOLLOW_UP)
    assert (status().state, status().counters) == ("terminated", (1, 1, 0, 0))


@BOTH
@pytest.mark.parametrize("answer", [DROP, problem(500), problem(409), Answer(200, b"<html>")])
def test_an_interrupted_request_blocks_others_until_acknowledged(devin, session, send, method, answer):
    devin.fail(method, "", answer, after=True)
    for job in (send(), send(), status()):
        assert (*job[2:5], job.counters.unresolved) == ("uncertain", f"{send.__name__}_unresolved", "acknowledge", 1)
    assert refusal(message, "next") == refusal(cancel, "next") == "request_unresolved"
    assert refusal(send, "next", acknowledge_delivered=True) == "not_found"
    assert send(acknowledge_delivered=True, apply=False).state == "preview"
    assert status().state == "uncertain"
    acknowledged = send(acknowledge_delivered=True)
    assert acknowledged == send(acknowledge_delivered=True) == send()
    assert (acknowledged.counters.unresolved, len(devin.writes())) == (0, 1)
    assert cancel("next").state == "terminated"


@BOTH
@pytest.mark.parametrize(("code", "error"), [(403, "unauthorized"), (422, "service_refused"), (429, "rate_limited")])
def test_a_plain_refusal_is_not_retried_and_leaves_the_key_free(devin, session, send, method, code, error):
    devin.fail(method, "", problem(code, FOLLOW_UP))
    assert (refusal(send), len(devin.writes()), status().counters) == (error, 1, (0, 0, 0, 0))
    assert sum(send().counters) == 1


def test_a_refused_message_leaves_the_result_current(devin, session):
    session.finish()
    devin.fail("POST", "", problem(400))
    refusal(message)
    assert status().state == "complete"


def test_nothing_is_sent_to_a_job_that_has_ended(devin, session):
    session.set("exit")
    assert refusal(message) == "job_ended"
    assert (cancel().state, devin.writes()) == ("terminated", [])


def test_a_job_whose_state_cannot_be_read_can_still_be_cancelled(devin, session):
    devin.fail("GET", "", Answer(200, []))
    assert (cancel().state, session.status) == ("terminated", "exit")


def test_a_result_outlasts_a_cancel(session):
    session.finish()
    assert (cancel().state, session.status, collect().counters.collected) == ("complete", "exit", 1)


def test_a_request_recovers_a_lost_job_first(devin):
    devin.fail("POST", "/sessions$", DROP, after=True)
    dispatch()
    assert (cancel().state, devin.sessions[0].status) == ("terminated", "exit")


def test_the_number_of_keys_is_limited():
    dispatch(provider="fake")
    for number in range(MAX_KEYS):
        message(f"key-{number}")
    assert refusal(message) == refusal(cancel) == "too_large"
    assert message("key-0").counters.messages == 128
