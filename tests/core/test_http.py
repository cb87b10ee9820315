import pytest

from segue.core import http
from segue.core.errors import SegueError
from segue.core.http import Service, safe_address
from tests.rig.services.server import DROP, Answer, LoopbackService, route


class Echo(LoopbackService):
    @route("GET", "/api/.*")
    @route("POST", "/api/.*")
    def echo(self, request):
        return {"path": request.path, "query": request.query, "body": request.body}


@pytest.fixture
def server():
    with Echo() as server:
        yield server


@pytest.fixture
def service(server):
    return Service("Echo", f"{server.url}/api/", {"Authorization": "Bearer secret"}, "Check the key.")


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    taken = []
    monkeypatch.setattr("time.sleep", taken.append)
    return taken


def failure(action, *arguments):
    with pytest.raises(SegueError) as caught:
        action(*arguments)
    assert "secret" not in repr(caught.value)
    return caught.value


def test_a_call_carries_its_query_body_and_credentials(server, service):
    reply = service.call("POST", "/a%2Fb", {"text": "café"}, {"q": "a&b=c #"})
    assert reply.json(dict) == {"path": "/api/a%2Fb", "query": {"q": ["a&b=c #"]}, "body": {"text": "café"}}
    assert server.requests[0].headers["authorization"] == "Bearer secret"


def test_half_a_character_in_a_text_is_refused_before_it_is_sent(server, service):
    for call in ("POST", "/a", {"text": "\udcff"}), ("GET", "/a", None, {"q": "\udcff"}):
        assert failure(service.call, *call).code == "usage"
    assert server.requests == []


@pytest.mark.parametrize("answer", [DROP, Answer(502)])
def test_a_read_is_repeated_but_not_for_ever(server, service, pauses, answer):
    server.fail("GET", "", answer, times=7)
    error = failure(service.call, "GET", "/a")
    assert (error.code, error.is_uncertain, pauses) == ("service_unavailable", False, [0.5, 1, 2])
    assert service.call("GET", "/a").status == 200


@pytest.mark.parametrize("answer", [DROP, Answer(502), Answer(408), Answer(200, b"<html>secret")])
def test_a_write_is_sent_once_and_may_have_worked(server, service, answer):
    server.fail("POST", "", answer)
    assert failure(lambda: service.call("POST", "/a", {}).json(dict)).is_uncertain
    assert len(server.requests) == 1


def test_a_write_that_could_not_be_sent_is_certain():
    with Echo() as gone:
        service = Service("Echo", gone.url, {}, "")
    error = failure(service.call, "POST", "/a", {})
    assert (error.code, error.is_uncertain) == ("service_unavailable", False)


@pytest.mark.parametrize(("header", "pause"), [("3", 3), ("0", 0), ("1.5", 1.5), ("soon", 2), ("-1", 2), ("nan", 2)])
def test_a_short_limit_is_waited_out(server, service, pauses, header, pause):
    server.fail("POST", "", Answer(429, None, {"Retry-After": header}))
    assert (service.call("POST", "/a", {}).status, pauses) == (200, [pause])


def test_a_long_or_lasting_limit_fails(server, service, pauses):
    server.fail("GET", "", Answer(429, None, {"Retry-After": "600"}))
    assert (failure(service.call, "GET", "/a").hint, pauses) == ("Try again in 600 seconds.", [])
    server.fail("GET", "", Answer(429), times=9)
    assert (failure(service.call, "GET", "/a").code, len(pauses)) == ("rate_limited", 3)


def test_a_service_can_forbid_repeating_a_limited_write(server, service):
    service.repeats_limited_writes = False
    server.fail("POST", "", Answer(429))
    assert (failure(service.call, "POST", "/a", {}).code, len(server.requests)) == ("rate_limited", 1)


@pytest.mark.parametrize(
    ("status", "code"), [(401, "unauthorized"), (403, "unauthorized"), (410, "not_found"), (422, "service_refused")]
)
def test_refusals_have_codes_unless_expected(server, service, status, code):
    server.fail("GET", "", Answer(status, {"message": "secret"}), times=2)
    error = failure(service.call, "GET", "/a")
    assert (error.code, error.status) == (code, status)
    assert service.call("GET", "/a", expect=[status]).status == status


def test_only_a_read_follows_a_redirect(server, service):
    for method in ("GET", "POST"):
        server.fail(method, "/old", Answer(307, None, {"Location": "/api/new?page=2"}))
    assert service.call("GET", "/old", query={"page": 1}).json(dict)["query"] == {"page": ["2"]}
    assert failure(service.call, "POST", "/old", {}).status == 307


@pytest.mark.parametrize("location", ["/api/a", "http://[broken"])
def test_a_redirect_that_leads_nowhere_fails(server, service, location):
    server.fail("GET", "", Answer(302, None, {"Location": location}), times=9)
    assert failure(service.call, "GET", "/a").code in ("service_refused", "service_unavailable")


def test_credentials_reach_no_other_origin_and_no_proxy(server, service, monkeypatch):
    with Echo() as other:
        monkeypatch.setenv("HTTP_PROXY", other.url)
        server.fail("GET", "", Answer(302, None, {"Location": f"{other.url}/api/a"}))
        for path in ("/a", f"{other.url}/api/a"):
            assert "another host" in failure(service.call, "GET", path).message
    assert other.requests == []


@pytest.mark.parametrize(("name", "value"), [("SSL_CERT_FILE", "/absent.pem"), ("HTTPS_PROXY", "gopher://secret@x")])
def test_a_bad_proxy_or_certificate_setting_is_named(server, service, monkeypatch, name, value):
    monkeypatch.setattr(http, "LOOPBACK", ())  # so that the environment counts
    monkeypatch.setenv(name, value)
    error = failure(service.call, "GET", "/a")
    assert (error.code, name in error.hint) == ("invalid_settings", True)


def test_a_huge_answer_is_cut_off(server, service, monkeypatch):
    monkeypatch.setattr(http, "MAX_REPLY", 100)
    server.fail("GET", "", Answer(200, b" " * 101))
    assert failure(service.call, "GET", "/a").code == "malformed_reply"


@pytest.mark.parametrize("value", ["secret\r\nX: y", "secrét"])
def test_credentials_with_a_stray_character(server, value):
    assert failure(Service, "Echo", server.url, {"Authorization": value}, "").code == "unauthorized"


def test_safe_addresses():
    assert safe_address(" https://a.example.test:8443/x/ ") == "https://a.example.test:8443/x"
    assert safe_address("http://[::1]:80") == "http://[::1]:80"
    for url in (
        "http://a.example.test",
        "a.example.test",
        "https://me:secret@a",
        "https://:secret@a",
        "https://a?b",
        "https://a:x",
        "",
    ):
        assert failure(safe_address, url).code == "invalid_settings"
