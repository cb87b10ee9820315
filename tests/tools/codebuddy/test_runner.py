import json

import pytest

from segue.guard.scope import Bounds
from segue.tools.registry import tool_named
from segue.tools.runner import Report
from segue.work.agents.turns import new_turn, take_turn
from tests.rig.model import Reply


@pytest.mark.parametrize(
    ("error", "words", "outcome"),
    [
        ({"status": 402, "code": 0}, "Pay", "usage_limit"),
        ({"status": 400, "code": 14018}, "Used up", "usage_limit"),
        ({"status": 400, "code": 0}, "400 This model's maximum context length is 100 tokens", "overflow"),
        ({"status": 500, "code": 0}, "500 Oops", "crash"),
    ],
)
def test_an_error_is_told_apart(error, words, outcome):
    runner, report = tool_named("codebuddy").runner, Report()
    runner.observe({"type": "result", "is_error": True, "errors": [words], "errors_info": [error]}, report)
    runner.conclude(report, 0, "")
    assert (report.outcome, report.detail) == (outcome, words)


def test_a_missing_conversation_is_a_failure_though_it_exits_with_0():
    tool_named("codebuddy").runner.conclude(report := Report(), 0, "No conversation found with session ID")
    assert report.outcome == "crash"


def test_only_this_turns_tokens_count():
    usage = {"usage": {"input_tokens": 700}, "modelUsage": {"m": {"inputTokens": 100, "outputTokens": 20}}}
    result = {"type": "result", "subtype": "success", "is_error": False, **usage}
    tool_named("codebuddy").runner.observe(result, report := Report())
    assert (report.outcome, report.tokens) == ("finished", 120)


@pytest.mark.real
def test_the_users_own_rules_do_not_let_a_reviewer_write(cli, model, home, workspace):
    agent = cli("codebuddy")
    settings = {"disableAllHooks": True, "permissions": {"allow": ["Write", "Bash"]}}
    (home / ".codebuddy/settings.json").write_text(json.dumps(settings))
    model.script(Reply(calls=[agent.write(workspace / "one", "x")]), Reply(calls=[agent.shell("true\ntouch two")]))
    turn = new_turn("Review", workspace)._replace(is_read_only=True)
    report = take_turn(tool_named("codebuddy"), turn, Bounds(str(workspace), ["**"]))
    assert (report.outcome, [path.name for path in workspace.iterdir()]) == ("finished", [".git"])
