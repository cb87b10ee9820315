import pytest

from segue.guard.scope import Bounds
from segue.tools.registry import tool_named
from segue.tools.runner import Report
from segue.work.agents.turns import new_turn, take_turn
from tests.rig.model import Reply


def ended(*replies, status=0, errors=""):
    runner, report = tool_named("pi").runner, Report()
    for reply in replies:
        runner.observe({"type": "turn_start"}, report)
        runner.observe({"type": "message_end", "message": {"role": "assistant", **reply}}, report)
    runner.conclude(report, status, errors)
    return report


@pytest.mark.parametrize(
    ("error", "outcome"),
    [
        ("You have hit your ChatGPT usage limit", "usage_limit"),
        ("You are out of budget", "usage_limit"),
        ("400 prompt is too long", "overflow"),
        ("500 Internal error", "crash"),
    ],
)
def test_errors_are_told_apart_though_it_exits_with_0(error, outcome):
    assert ended({"stopReason": "error", "errorMessage": error}).outcome == outcome


def test_no_model_is_a_matter_of_signing_in():
    assert ended(status=1, errors="No API key found for the selected model").outcome == "authentication"


def test_a_retry_may_succeed():
    usage = {"input": 3, "cacheRead": 4, "cost": {"total": 0.5}}
    report = ended({"stopReason": "error", "errorMessage": "429"}, {"stopReason": "stop", "usage": usage})
    assert (report.outcome, report.tokens, report.cost) == ("finished", 7, 0.5)


@pytest.mark.parametrize("path", ["@/a b", "file:///a%20b"])
def test_the_guard_sees_a_path_as_pi_does(path):
    assert tool_named("pi").wiring.writes({"tool_name": "edit", "tool_input": {"path": path}}) == ("/a b",)


@pytest.mark.real
def test_a_builder_is_kept_to_its_commands(cli, model, project, monkeypatch):
    agent = cli("pi")
    for name, value in agent.env.items():
        monkeypatch.setenv(name, value)
    commands = ["mkdir 'made (yes)' 2>&1", "touch made1", "mkdir x; touch made2", 'mkdir "$(touch made3)"']
    model.script(Reply(calls=[*map(agent.shell, commands)]))
    turn = new_turn("Go", project)._replace(commands=("mkdir",))
    assert take_turn(tool_named("pi"), turn, Bounds(str(project), ["**"])).outcome == "finished"
    assert [path.name for path in project.glob("made*")] == ["made (yes)"]
