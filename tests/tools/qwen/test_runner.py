import json
from pathlib import Path

import pytest

from segue.tools.qwen.runner import DEFAULTS
from segue.tools.registry import tool_named
from segue.tools.runner import Report, Turn


def observed(*events):
    report = Report()
    for event in events:
        tool_named("qwen").runner.observe(event, report)
    return report


@pytest.mark.parametrize(
    ("text", "outcome"),
    [
        ("Quota exhausted: it will reset at 12-28 10:00:00 UTC", "usage_limit"),
        ("[API Error: 429 Slow down]", "usage_limit"),
        ("Missing API key for OpenAI-compatible auth.", "authentication"),
        ("[API Error: Context is too large to send safely after automatic compression.]", "overflow"),
        ("[API Error: 500 Broken]", "crash"),
    ],
)
def test_an_error_is_not_taken_for_the_answer(text, outcome):
    said = {"type": "assistant", "message": {"content": [{"type": "text", "text": text}]}}
    report = observed(said, {"type": "result", "is_error": True, "error": {"message": text}})
    assert (report.outcome, report.answer) == (outcome, "")


@pytest.mark.parametrize(("delay", "outcome"), [(2000, None), (60_000, "usage_limit")])
def test_only_a_long_wait_is_hopeless(delay, outcome):
    report = observed({"type": "system", "subtype": "retry", "data": {"delayMs": delay}})
    assert (report.outcome, report.is_hopeless) == (outcome, bool(outcome))


def test_the_guard_joins_the_administrators_defaults(tmp_path, monkeypatch):
    defaults_file = tmp_path / "defaults.json"
    defaults_file.write_text('// ours\n{"ui": {}, "hooks": {"PreToolUse": ["theirs"]}}')
    monkeypatch.setenv(DEFAULTS, str(defaults_file))
    turn = Turn("Go", tmp_path, tmp_path, "id", segue=("segue",))
    launch = tool_named("qwen").runner.launch(turn, Report(outcome="stopped"))
    settings = json.loads(Path(launch.variables[DEFAULTS]).read_text())
    theirs, ours = settings["hooks"]["PreToolUse"]
    assert (settings["ui"], theirs, ours["hooks"][0]["command"]) == ({}, "theirs", "segue hook qwen PreToolUse")
