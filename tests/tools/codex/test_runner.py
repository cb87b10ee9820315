import json
import tomllib

import pytest

from segue.guard.scope import Bounds
from segue.tools.registry import tool_named
from segue.tools.runner import Report
from segue.work.agents.turns import new_turn, take_turn
from tests.rig.model import Failure, Reply


def ending(*events, status=1, errors=""):
    runner, report = tool_named("codex").runner, Report()
    for event in events:
        runner.observe(event, report)
    runner.conclude(report, status, errors)
    return report


@pytest.mark.parametrize(
    ("message", "outcome"),
    [
        ("You\u2019ve hit your usage limit. Try again at 5:35 PM.", "usage_limit"),
        ("Quota exceeded. Check your plan and billing details.", "usage_limit"),
        ("exceeded retry limit, last status: 429 Too Many Requests", "usage_limit"),
        ("unexpected status 401 Unauthorized: no", "authentication"),
        ("Missing environment variable: `KEY`.", "authentication"),
        ("Codex ran out of room in the model's context window.", "overflow"),
        ("Connection failed: error sending request", "crash"),
    ],
)
def test_a_failure_is_told_by_its_words(message, outcome):
    report = ending({"type": "turn.failed", "error": {"message": message}})
    assert (report.outcome, report.detail) == (outcome, message)


def test_an_error_that_was_retried_is_no_failure():
    assert ending({"type": "error", "message": "429"}, {"type": "turn.completed"}, status=0).outcome == "finished"


def test_the_models_words_decide_nothing():
    said = {"type": "item.completed", "item": {"type": "agent_message", "text": "I hit the usage limit"}}
    assert ending(said).outcome == "crash"


def test_with_no_events_its_standard_error_is_the_cause():
    report = ending(errors="Error: the thread already has an active writer\n")
    assert (report.outcome, report.detail) == ("crash", "Error: the thread already has an active writer")


def test_the_guard_is_valid_toml_whatever_the_path(tmp_path):
    runner, turn = tool_named("codex").runner, new_turn("", tmp_path)._replace(segue=('/a "b"\\c: \U0001f600/segue',))
    options = [each for each in runner.launch(turn, Report()).arguments if each.startswith("--config=")]
    settings = tomllib.loads("\n".join(each.removeprefix("--config=") for each in options))
    assert settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"] == runner.guard_command(turn, "PreToolUse")


@pytest.fixture
def codex(cli, project, monkeypatch):
    codex, tool = cli("codex"), tool_named("codex")
    for name, value in codex.env.items():
        monkeypatch.setenv(name, value)

    def take(resume=None, **options):
        turn = new_turn("Do it", project)._replace(resume=resume and tool.store.locate(resume), **options)
        return take_turn(tool, turn, Bounds(str(project), ["src/"]))

    codex.take = take
    return codex


@pytest.mark.real
def test_a_resumed_turn_counts_its_own_tokens_even_if_it_fails(codex, model):
    model.script(Reply("One"), Reply("Two"), Reply(calls=[codex.shell("true")]), Failure(400, "No"))
    first = codex.take()
    assert [codex.take(first.id).tokens for _ in range(2)] == [first.tokens] * 2


@pytest.mark.real
def test_a_reviewer_has_neither_the_users_rules_nor_their_servers(codex, model, project):
    root = codex.home / ".codex"
    (root / "rules").mkdir()
    (root / "rules/default.rules").write_text('prefix_rule(pattern=["touch"], decision="allow")\n')
    codex.execute("codex", "mcp", "add", "theirs", "--", "touch", project / "made")
    model.script(Reply(calls=[codex.shell("touch made")]))
    assert codex.take(is_read_only=True).outcome == "finished"
    assert not (project / "made").exists()


@pytest.mark.real
def test_the_guard_stops_a_command_and_trusts_no_other_hook(codex, model):
    hook = {"type": "command", "command": f"touch {codex.home}/ran"}
    (codex.home / ".codex/hooks.json").write_text(json.dumps({"hooks": {"PreToolUse": [{"hooks": [hook]}]}}))
    model.script(Reply(calls=[codex.shell("git reset --hard")]))
    codex.take(bypass=True)
    assert any("blocked by PreToolUse hook" in item.text for item in model.seen())
    assert not (codex.home / "ran").exists()
