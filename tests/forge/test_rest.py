import pytest

from segue.forge import rest
from tests.forge.support import failure
from tests.rig.services.server import DROP, Answer, LoopbackService


def test_a_link_to_another_host_gives_only_its_query(hub, forge):
    numbers = [hub.add_issue(f"Issue {n}") for n in range(5)]
    with LoopbackService() as other:
        hub.url = other.url
        assert [each.number for each in forge.issues(None)] == numbers[::-1]
    assert other.requests == []


def test_a_full_page_without_headers_is_not_taken_for_the_last(hub, forge, monkeypatch):
    monkeypatch.setattr(rest, "PAGE_SIZE", 2)
    numbers = [hub.add_issue(f"Issue {n}") for n in range(5)]
    hub.fail("GET", "/issues", lambda request: Answer(200, hub.list_issues(request).body), times=9)
    assert [each.number for each in forge.issues(None)] == numbers[::-1]


def test_too_many_pages_are_an_error_and_not_a_part(hub, forge, monkeypatch):
    monkeypatch.setattr(rest, "MAX_PAGES", 2)
    for n in range(4):
        hub.add_issue(f"Issue {n}")
    assert len(forge.issues(None)) == 4
    hub.add_issue("One more")
    assert failure(forge.issues, None).code == "too_large"


def test_a_wrong_token_is_named_by_its_variable(hub, forge):
    hub.token = "another"
    error = failure(forge.default_branch)
    assert (error.code, hub.token_variable in error.hint) == ("unauthorized", True)


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ({"message": {"title": ["is blank", "is short"]}}, "title: is blank. title: is short."),
        ({"message": "Failed", "errors": [{"field": "head", "code": "invalid"}, "No"]}, "Failed. head: invalid. No."),
        ({"error": "insufficient_scope", "error_description": "Needs api."}, "insufficient_scope. Needs api."),
        ({"message": "Bad \x1b[31mhub-t0ken-of-the-tests\n"}, "Bad [token] ."),
        (b"<html>Proxy</html>", ""),
    ],
)
def test_errors_are_in_the_forges_words_without_the_token(hub, forge, body, words):
    hub.fail("POST", "", Answer(400, body))
    assert failure(forge.comment, 1, "Hello").message == f"{forge.label} answered 400. {words}".strip()


def test_a_write_to_a_moved_repository_says_what_to_do(hub, forge):
    hub.fail("POST", "", Answer(307, {}, {"Location": "/elsewhere"}))
    assert "git remote set-url" in failure(forge.comment, 1, "Hello").message


def test_a_comment_whose_answer_is_lost_is_not_sent_again(hub, forge, push):
    push("topic")
    number = hub.add_pull("topic")
    hub.fail("POST", "", DROP, after=True)
    assert failure(forge.comment, number, "Hello").is_uncertain
    assert [each.body for each in hub.comments[number]] == ["Hello"]


def test_a_login_page_in_place_of_an_answer(hub, forge):
    hub.fail("GET", "", Answer(200, b"<html>Sign in</html>"))
    assert failure(forge.pulls, 5).code == "malformed_reply"
