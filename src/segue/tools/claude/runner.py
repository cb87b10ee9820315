import json
from contextlib import suppress
from typing import Any

from segue.core.coerce import as_dict, as_int, as_text, dicts
from segue.core.errors import SegueError
from segue.core.jsonl import OBJECTS, tail
from segue.core.times import parse_time
from segue.tools.runner import Launch, Outcome, Report, Runner, Turn
from segue.tools.store import Ref
from segue.tools.tool import Tool

ERRORS: dict[str, Outcome] = {
    "rate_limit": "usage_limit",
    "billing_error": "usage_limit",
    "authentication_failed": "authentication",
}
TOKENS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens")


class ClaudeRunner(Runner):
    reports_cost = True

    def __init__(self, tool: Tool) -> None:
        super().__init__(tool)
        self._earlier_cost: dict[str | None, float] = {}  # by session, since a resume carries its cost on

    def launch(self, turn: Turn, report: Report) -> Launch:
        report.id = turn.resume.id if turn.resume else turn.new_id
        self._earlier_cost[report.id] = _recorded_cost(turn.resume) if turn.resume else 0
        arguments = ["-p", "--verbose", "--output-format=stream-json", "--resume" if turn.resume else "--session-id"]
        arguments += [report.id, *([f"--model={turn.model}"] if turn.model else [])]
        if turn.budget and self.reports_cost:
            arguments.append(f"--max-budget-usd={turn.budget:.9f}")
        return Launch([*arguments, *self._rights(turn)])

    def observe(self, event: dict[str, Any], report: Report) -> None:
        kind, limit = event.get("type"), as_dict(event.get("rate_limit_info"))
        if limit.get("status") == "rejected":
            report.resets_at = parse_time(limit.get("resetsAt"))
        elif event.get("subtype") == "api_retry" and event.get("error") == "authentication_failed":
            report.fail("The sign-in was refused.", "authentication")
            report.is_hopeless = True
        elif kind == "assistant":
            report.outcome = ERRORS.get(as_text(event.get("error")))
            for block in dicts(as_dict(event.get("message")).get("content")):
                report.activity = as_text(block.get("name") or block.get("text")) or report.activity
        elif kind == "result":
            self._end(event, report)

    def _end(self, result: dict[str, Any], report: Report) -> None:
        """Its exit status and the result's `subtype` both say success after some failures."""
        text, reason = as_text(result.get("result")), as_text(result.get("terminal_reason"))
        report.tokens = sum(as_int(as_dict(result.get("usage")).get(name)) for name in TOKENS)
        report.cost = max(float(result.get("total_cost_usd") or 0) - self._earlier_cost.get(report.id, 0), 0)
        if result.get("is_error") or reason.startswith("aborted"):
            report.fail(text or reason, "overflow" if reason == "prompt_too_long" else report.outcome)
        else:
            report.outcome, report.answer = "finished", text

    def _rights(self, turn: Turn) -> list[str]:
        if turn.is_read_only:
            return ["--tools=Read,Grep,Glob", "--strict-mcp-config", "--permission-mode=dontAsk"]
        hook = {"type": "command", "command": self.guard_command(turn, "PreToolUse")}
        settings = {
            "hooks": {"PreToolUse": [{"matcher": "Bash|Edit|MultiEdit|Write|NotebookEdit", "hooks": [hook]}]},
            "permissions": {"allow": [f"Bash({each}{more})" for each in turn.commands for more in ("", " *")]},
        }
        mode = "bypassPermissions" if turn.bypass else "acceptEdits"
        return [f"--permission-mode={mode}", f"--settings={json.dumps(settings)}"]


def _recorded_cost(ref: Ref) -> float:
    with suppress(OSError, SegueError):
        for record in tail(ref.path, OBJECTS):
            if record.get("type") == "cost-state":
                return float(record.get("totalCostUSD") or 0)
    return 0


RUNNER = ClaudeRunner
