import pytest

import segue
from segue.context.connecting import context_connect, context_disconnect
from segue.context.readiness import context_doctor
from tests.context.planted import ALIAS, code_of, start
from tests.rig.services.server import LoopbackService
from tests.support import run_json


def test_required_context_exits_nonzero_until_ready(project):
    assert run_json("context", "doctor")["readiness"] == "not_configured"
    segue.init(context_connection=ALIAS, apply=True)
    assert context_doctor()[2:5] == ("identity_unverified", "usable", True)
    start()
    assert run_json("context", "prepare")["problem"] == "not_connected"

    segue.init(context_required=True, apply=True)
    for command in ("doctor", "prepare"):
        assert run_json("context", command, status=1)["dependent_work"] == "paused"
    assert context_doctor("other").required is False
    assert run_json("context", "connect", "history", "--allow", "claude, codex,")["allowed"] == ["claude", "codex"]
    assert run_json("context", "doctor")["readiness"] == "ready"
    assert run_json("context", "prepare")["stage"] == "prepared"


@pytest.mark.parametrize(
    ("provider", "options", "code"),
    [
        ("history", {"allow": None}, "prompt_refused"),
        ("history", {"allow": [" "]}, "usage"),
        ("history", {"allow": ["clod"]}, "invalid_participants"),
        ("history", {"allow": ["qodo"]}, "invalid_participants"),
        ("history", {"account": "planted-account"}, "usage"),
        ("history", {"connection": "../up"}, "usage"),
        ("history", {"connection": None}, "usage"),
        ("histroy", {}, "usage"),
        ("coworker", {"url": "http://{}/mcp", "account": "planted-account"}, "prompt_refused"),
        ("coworker", {"url": "http://{}/mcp", "account": " ", "workspace": "w"}, "usage"),
        ("coworker", {"url": "http://planted-account:word@{}/mcp"}, "invalid_settings"),
    ],
)
def test_bad_input_connects_nothing(project, provider, options, code):
    given = {"connection": ALIAS, "allow": ["claude"]} | options
    with LoopbackService() as service:
        if "url" in given:
            given["url"] = given["url"].format(service.url.removeprefix("http://"))
        assert code_of(context_connect, provider, **given) == code
    assert (context_doctor(ALIAS).readiness, service.requests) == ("identity_unverified", [])


def test_an_alias_is_taken_until_it_is_disconnected_even_if_damaged(history_context, home):
    assert code_of(context_connect, "history", allow=["pi"]) == "already_connected"
    (record,) = home.rglob("connection.json")
    record.write_text("{")
    assert context_doctor().readiness == "unavailable"
    context_disconnect()
    assert context_connect("history", allow=["pi"]).readiness == "ready"


def test_an_identity_is_refused_first_to_all_but_a_terminal(project, terminal):
    assert run_json("context", "identity", "--connection", "none", "--local-only", status=1)["code"] == "terminal_only"
    screen = terminal(["bash", "-c", "segue context identity --local-only | cat; segue context identity"])
    assert "only on a terminal" in screen.wait_for("Confirm that with --local-only")
