import json
import time

import pytest

from segue.guard.scope import Bounds
from segue.tools.registry import tool_named
from segue.tools.runner import Report
from segue.work.agents.turns import new_turn, take_turn
from tests.rig.model import Call, Failure, Reply

STOP = {"type": "step_finish", "part": {"reason": "stop", "cost": 0.5, "tokens": {"input": 3, "cache": {"read": 4}}}}
OVERFLOW = {"type": "error", "error": {"name": "ContextOverflowError", "data": {"message": "Too big"}}}


def ended(*events, status=1):
    runner, report = tool_named("opencode").runner, Report()
    for event in events:
        runner.observe(event, report)
    runner.conclude(report, status, "")
    return report


@pytest.mark.parametrize(
    ("error", "outcome"),
    [
        ({"type": "provider.rate-limit", "message": "Slow down"}, "usage_limit"),
        ({"name": "APIError", "data": {"message": "Slow down", "statusCode": 429}}, "usage_limit"),
        ({"name": "ProviderAuthError", "data": {"message": "No"}}, "authentication"),
        ({"type": "provider.invalid-request", "message": "prompt is too long", "status": 400}, "overflow"),
        (OVERFLOW["error"], "overflow"),
        ({"type": "provider.no-route", "message": "No such model"}, "crash"),
    ],
)
def test_errors_are_told_apart(error, outcome):
    assert ended({"type": "error", "error": error}).outcome == outcome


def test_a_turn_that_a_refusal_cut_short_is_not_finished():
    assert ended({"type": "step_finish", "part": {"reason": "tool-calls"}}, status=0).outcome == "crash"


def test_a_turn_may_get_over_an_overflow():
    report = ended(OVERFLOW, {"type": "step_start"}, STOP, {"type": "step_start"}, STOP)
    assert (report.outcome, report.tokens, report.cost) == ("finished", 14, 1.0)


@pytest.fixture(params=["opencode", "opencode1"])
def agent(request, cli, project, monkeypatch):
    agent = cli(request.param)
    for name, value in agent.env.items():
        monkeypatch.setenv(name, value)
    agent.take = lambda **options: take_turn(
        tool_named("opencode"),
        new_turn("Go", project)._replace(**options),
        Bounds(str(project), ["src/"]),
        stall_seconds=40,
    )
    return agent


@pytest.mark.real
def test_a_long_wait_ends_the_turn(agent, model):
    model.default = Failure(429, "Slow down", "rate_limit_error", headers={"retry-after": "3600"})
    report = agent.take()
    assert report.outcome == "usage_limit", report
    assert report.resets_at.timestamp() == pytest.approx(time.time() + 3600, abs=30)


@pytest.mark.real
def test_a_builder_is_kept_to_its_commands_and_the_user_can_go_on(agent, model, project):
    (project / "kept").write_text("old")
    calls = [agent.shell("touch one"), agent.shell("echo hi && touch two")]
    calls.append(Call("edit", {agent.path_name: "kept", "oldString": "old", "newString": "new"}))
    model.script(Reply(calls=calls), Reply("Done"), Reply(calls=[agent.shell("echo sum-$((40+2))")]))
    report = agent.take(commands=("echo",))
    assert report.outcome == "finished", report
    assert ((project / "one").exists(), (project / "two").exists(), (project / "kept").read_text()) == (
        False,
        False,
        "old",
    )

    agent.resume(report.id, "Mine now")
    assert "sum-42" in json.dumps(model.requests[-1])


@pytest.mark.real
def test_the_users_own_rules_give_a_reviewer_nothing(agent, model):
    rules = {"permission": {"*": "allow", "bash": "allow", "edit": "allow", "segue_*": "allow"}}
    server = {"type": "local", "command": ["segue", "mcp"]}
    settings = agent.home / ".config/opencode/opencode.json"
    settings.parent.mkdir(parents=True, exist_ok=True)
    settings.write_text(json.dumps({**rules, "agent": {"build": rules}, "mcp": {"segue": server}}))
    assert agent.take(is_read_only=True).outcome == "finished"
    offered = {tool["function"]["name"] for request in model.requests for tool in request.get("tools", [])}
    assert {name for name in offered if "mcp_resource" not in name} - {"skill"} == {"read", "grep", "glob"}
