import pytest

from segue.tools.registry import tool_named
from segue.tools.runner import Report
from segue.work.agents.turns import new_turn


def ending(*events, status=1):
    runner, report = tool_named("claude").runner, Report()
    for event in events:
        runner.observe(event, report)
    runner.conclude(report, status, "")
    return report


def result(text="", **more):
    return {"type": "result", "subtype": "success", "result": text, **more}


@pytest.mark.parametrize(
    ("error", "text", "reason", "outcome"),
    [
        ("rate_limit", "API Error: Request rejected (429)", "", "usage_limit"),
        ("billing_error", "Credit balance is too low", "", "usage_limit"),
        ("authentication_failed", "Not logged in", "", "authentication"),
        ("server_error", "API Error: 529 Overloaded", "", "crash"),
        ("invalid_request", "Too much", "prompt_too_long", "overflow"),
    ],
)
def test_a_failure_is_told_by_its_code(error, text, reason, outcome):
    report = ending({"type": "assistant", "error": error}, result(text, is_error=True, terminal_reason=reason))
    assert (report.outcome, report.detail) == (outcome, text)


def test_an_interrupt_is_no_success_though_it_exits_with_0():
    assert ending(result(terminal_reason="aborted_tools"), status=0).outcome == "crash"


def test_a_signal_leaves_no_result():
    assert ending({"type": "assistant"}, status=143).outcome == "crash"


def test_a_limit_that_was_not_reached_is_no_failure():
    allowed = {"type": "rate_limit_event", "rate_limit_info": {"status": "allowed", "resetsAt": 1798220238}}
    retry = {"type": "system", "subtype": "api_retry", "error": "rate_limit"}
    report = ending(allowed, retry, result("I added a rate limit"), status=0)
    assert (report.outcome, report.resets_at) == ("finished", None)


def test_a_refused_sign_in_is_not_left_to_retry():
    report = ending({"type": "system", "subtype": "api_retry", "error": "authentication_failed"})
    assert (report.outcome, report.is_hopeless) == ("authentication", True)


def test_a_resumed_turn_has_its_own_cost(tmp_path):
    path = tmp_path / "one.jsonl"
    path.write_text('{"type":"cost-state","totalCostUSD":1}\n{"type":"cost-state","totalCostUSD":2}\n{"type":"user"}\n')
    tool, report = tool_named("claude"), Report()
    tool.runner.launch(
        new_turn("", tmp_path)._replace(resume=tool.store.file_ref("one", str(path), path.stat())), report
    )
    tool.runner.observe(result(total_cost_usd=2.5), report)
    assert report.cost == 0.5
