"""Against a real OAuth server and a real MCP server."""

import itertools
import re
import subprocess
import sys
import threading
import time
import webbrowser

import keyring
import pytest
from keyring.backend import KeyringBackend
from keyring.backends import fail, null

import segue
from segue.context.connecting import context_connect, context_disconnect
from segue.context.delivering import context_deliver
from segue.context.evidence import evidence_for_session
from segue.context.preparing import context_fetch, context_prepare
from segue.context.providers.coworker import searching
from segue.context.readiness import context_doctor
from segue.context.sessions import context_status
from segue.core import http
from segue.core.workcopy import WorkCopy
from tests.context.planted import ALIAS, EXCERPT, QUERY, WORK_ITEM, assert_discreet, code_of, start, was_killed
from tests.rig.fixtures import _require
from tests.rig.services.coworker import ACCOUNT, WORKSPACE, answer, item, serving
from tests.support import run, snapshot


class MemoryKeyring(KeyringBackend):
    priority = 1

    def __init__(self):
        self.kept = {}

    def get_password(self, service, name):
        return self.kept.get((service, name))

    def set_password(self, service, name, password):
        self.kept[service, name] = password

    def delete_password(self, service, name):
        del self.kept[service, name]


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    for name in ("node", "oidc-provider"):
        _require(name)
    with serving(tmp_path_factory.mktemp("node"), EXCERPT) as service:
        yield service


@pytest.fixture
def coworker(service, project, monkeypatch):
    service.reset()
    monkeypatch.setattr(webbrowser, "open", service.browse)
    monkeypatch.setattr(keyring, "get_keyring", fail.Keyring)
    monkeypatch.setattr(http, "FIRST_PAUSE", 0)
    segue.init(context_connection=ALIAS, apply=True)
    return service


@pytest.fixture
def session(coworker):
    connect(coworker)
    return start()


def connect(coworker, **options):
    given = {"account": f" {ACCOUNT.upper()}", "workspace": WORKSPACE, "url": coworker.url, "key_file": True}
    return context_connect("coworker", allow=["claude", "codex"], **given | options)


def states():
    """Online, and then what is remembered offline."""
    return context_doctor(online=True).readiness, context_doctor().readiness


def stored(home):
    return b"".join(snapshot(home).values()).decode()


def test_from_login_to_delivery_with_rotating_tokens(coworker, home):
    assert connect(coworker).readiness == "incomplete"
    assert (states(), coworker.calls) == (("incomplete", "unchecked"), [])
    start()
    assert (context_prepare().searched, context_prepare().searched) == (True, False)
    text = context_deliver().text
    assert EXCERPT in text and "Billing notes, 2026-01-05 (Coworker source row-77)" in text
    assert states() == ("ready", "unchecked")
    assert coworker.calls == [("om2_search", {"query": WORK_ITEM, "top_k": 5, "raw": False})]

    login, *refreshes = coworker.events()
    assert (login["pkce"], [each["event"] for each in refreshes]) == (True, ["refresh_token"] * 5)
    assert len(tokens := {each["token"] for each in coworker.events()}) == 6
    assert not any(each in stored(home) for each in tokens)
    assert {path.stat().st_mode & 0o077 for path in (home / ".local/share/segue").rglob("*")} == {0}

    assert (context_disconnect(), len(coworker.events("revoked"))) == ((True, True), 1)
    assert "planted-" not in stored(home) and EXCERPT not in stored(home)


def test_at_a_terminal_it_asks_and_prints_the_login_address(coworker, terminal):
    steps = f"segue context connect coworker --url {coworker.url} --key-file && segue context identity --local-only"
    screen = terminal(["env", "BROWSER=true", "bash", "-c", steps])
    for question, reply in (("Who may", "claude"), ("email", ACCOUNT), ("workspace", WORKSPACE)):
        screen.wait_for(question)
        screen.send(reply, "Enter")
    coworker.browse(re.search(r"http\S+/oauth/authorize\S+", screen.wait_for("resource="))[0])
    assert f"Account: {ACCOUNT}\nWorkspace: {WORKSPACE}" in screen.wait_for("Keep them out")


@pytest.mark.parametrize(
    ("options", "switches", "code"),
    [
        ({"account": "another@example.com"}, {}, "wrong_account"),
        ({"workspace": "another"}, {}, "wrong_account"),
        ({}, {"otherKeys": True}, "context_unauthorized"),
        ({}, {"claims": {"network": None}}, "context_unauthorized"),
        ({}, {"claims": {"aud": "another"}}, "context_unauthorized"),
        ({}, {"claims": {"client_id": "another"}}, "context_unauthorized"),
        ({}, {"claims": {"exp": 1}}, "context_unauthorized"),
        ({}, {"down": "jwks"}, "context_unavailable"),
    ],
)
def test_a_login_that_is_not_the_intended_one_is_revoked_and_not_stored(coworker, home, options, switches, code):
    coworker.control(**switches)
    assert code_of(connect, coworker, **options) == code
    assert [each["event"] for each in coworker.events()] == ["authorization_code", "revoked"]
    assert list(home.rglob("*.json")) == []


def test_a_declined_login(coworker):
    coworker.login = None
    assert code_of(connect, coworker) == "login_failed"


def test_the_key_is_in_the_keyring_unless_a_file_is_asked_for(coworker, home, monkeypatch):
    for backend in (fail.Keyring, null.Keyring):
        monkeypatch.setattr(keyring, "get_keyring", backend)
        assert (code_of(connect, coworker, key_file=False), coworker.events()) == ("no_keyring", [])
    ring = MemoryKeyring()
    monkeypatch.setattr(keyring, "get_keyring", lambda: ring)
    connect(coworker, key_file=False)
    ((name, key),) = ring.kept.items()
    assert key not in stored(home)
    ring.kept.clear()
    assert states()[0] == "unauthorized"
    ring.kept[name] = key
    assert (states()[0], context_disconnect().revoked, ring.kept) == ("incomplete", True, {})


@pytest.mark.parametrize("ending", ["revoked", "expired", "sub", "email", "network"])
def test_a_grant_that_ends_or_changes_hands_stops_delivery(session, coworker, ending):
    context_prepare()
    if ending == "revoked":
        coworker.revoke()
    elif ending == "expired":
        coworker.control(expire=coworker.events()[-1]["token"])
    else:
        coworker.control(claims={ending: "another"})
    assert code_of(context_deliver) == ("context_unauthorized" if ending.endswith("ed") else "wrong_account")
    assert context_status()[3:7] == ("unauthorized", "authorization_failed", "usable", True)
    assert states() == ("unauthorized", "unauthorized")


def test_an_expired_access_token_is_stale_until_it_is_renewed(coworker):
    coworker.control(claims={"exp": int(time.time()) - 1})
    connect(coworker)
    assert context_doctor().readiness == "stale"
    coworker.control()
    assert states() == ("incomplete", "unchecked")


@pytest.mark.parametrize("down", ["token", "jwks"])
def test_an_outage_pauses_only_required_work_and_loses_nothing(session, coworker, down):
    context_prepare()
    coworker.control(down=down)
    assert states() == ("unavailable", "unavailable")
    done = context_prepare(refresh=True)
    assert (done.problem, done.dependent_work) == ("context_unavailable", "usable")
    assert evidence_for_session(WorkCopy.at(), session) is None
    segue.init(context_required=True, apply=True)
    assert code_of(evidence_for_session, WorkCopy.at(), session) == "context_paused"
    assert context_status().dependent_work == "paused"

    coworker.control()
    assert EXCERPT in context_deliver().text
    assert (context_status().dependent_work, len(coworker.calls)) == ("usable", 1)


def test_a_disconnect_ends_access_whatever_the_service_does(session, coworker, home):
    context_prepare()
    assert was_killed(1, "context", "disconnect")
    assert (code_of(context_deliver), context_doctor().readiness) == ("context_changed", "unauthorized")
    coworker.control(down="revoke")
    assert context_disconnect() == (True, False)
    assert "planted-" not in stored(home)


def test_a_failed_search_leaks_nothing_and_needs_a_refresh(session, coworker, project):
    for number, reply in enumerate((ValueError(EXCERPT), EXCERPT, answer([item(EXCERPT * 40_000)])), 1):
        coworker.on_search = lambda reply=reply: reply
        done = run("context", "fetch", "--query-stdin", "--refresh", input=QUERY)
        assert (done.returncode, done.stderr.count("\n"), done.stderr[:15]) == (1, 2, "segue: Coworker")
        assert_discreet(done.stdout + done.stderr + str(snapshot(project).values()))
        assert (code_of(context_prepare), len(coworker.calls)) == ("refresh_required", number)
    assert "more than 1 MiB" in done.stderr
    assert context_status().stage == "search_unfinished"


def test_a_search_that_hangs_or_is_refused(session, coworker, monkeypatch):
    coworker.accepts_tokens = False
    assert code_of(context_fetch) == "context_unauthorized"
    over = threading.Event()
    coworker.accepts_tokens, coworker.on_search = True, over.wait
    monkeypatch.setattr(searching, "SECONDS", 0.3)
    try:
        assert code_of(context_fetch, refresh=True) == "context_unavailable"
    finally:
        over.set()


def test_a_packet_is_bounded_and_inert(session, coworker):
    coworker.on_search = lambda: answer([item("\x1b[2J" + "word " * 900, source_id=n) for n in range(1, 9)])
    context_fetch()
    text = context_deliver().text
    assert (text.count("Untitled"), "\x1b" in text, "may not be all" in text) == (5, False, True)
    assert text.count("word") <= 5 * 400


def test_a_tool_that_is_not_on_the_list_is_never_called(coworker):
    assert code_of(searching.call, coworker.url, "token", "create_ticket", {"query": "x"}) == "tool_refused"
    assert coworker.calls == []


def test_offline_the_doctor_reads_no_credential_and_loads_no_sdk(session, coworker):
    script = """
import sys
from segue.cli.main import main
sys.addaudithook(lambda event, facts: event == "open" and print("opened", facts[0]))
main(["context", "doctor"]), main(["context", "status"])
print("loaded", [name for name in ("mcp", "keyring", "httpx2", "jwt", "cryptography") if name in sys.modules])
"""
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.count("Readiness: unchecked") == 2 and "loaded []" in printed
    assert "connection.json" in printed and not re.search(r"/(key|tokens)\.json", printed)
    assert len(coworker.events()) == 1


def test_a_kill_during_the_search_is_never_followed_by_another_unasked(session, coworker):
    with subprocess.Popen([sys.executable, "-m", "segue", "context", "prepare"]) as process:
        coworker.on_search = process.kill
    assert (process.returncode, code_of(context_prepare), len(coworker.calls)) == (-9, "refresh_required", 1)
    coworker.on_search = None
    assert context_prepare(refresh=True).stage == "prepared"


def test_a_kill_at_any_other_step_resumes_with_one_search(session, coworker, project):
    for step in itertools.count(1):
        start()
        coworker.calls.clear()
        if not was_killed(step, "context", "prepare"):
            break
        is_reserved = context_status().stage == "search_unfinished"
        assert not (is_reserved and coworker.calls)
        assert context_prepare(refresh=is_reserved).stage == "prepared"
        assert (len(coworker.calls), len(list(project.glob(".segue/work-orders/*")))) == (1, step)
    assert step > 8
