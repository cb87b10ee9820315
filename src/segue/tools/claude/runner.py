"""Run Claude Code headless, with `claude -p --output-format=stream-json`.

It prints one JSON event a line: an `assistant` event for each piece of a reply, and a `result` event at the end.
"""

import json
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from segue.core.coerce import as_dict, as_int, as_text, dicts
from segue.core.errors import SegueError
from segue.core.jsonl import OBJECTS, tail
from segue.core.times import parse_time
from segue.tools.claude.quota import from_limit_info
from segue.tools.runner import Launch, Outcome, Report, Runner, Turn, describe_call
from segue.tools.store import Ref
from segue.tools.tool import Tool

ERROR_OUTCOMES: dict[str, Outcome] = {
    "rate_limit": "usage_limit",
    "billing_error": "usage_limit",
    "authentication_failed": "authentication",
}
TOKEN_FIELDS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens")
GUARDED_CALLS = "Bash|Edit|MultiEdit|Write|NotebookEdit"


class ClaudeRunner(Runner):
    """Starts one headless turn of Claude Code, and interprets its events."""

    reports_cost = True
    hears_guard = True

    def __init__(self, tool: Tool) -> None:
        super().__init__(tool)
        # By conversation id. A resumed conversation reports its total cost, not the turn's.
        self._earlier_cost: dict[str | None, float] = {}
        self._counted_replies: set[str] = set()

    def launch(self, turn: Turn, report: Report) -> Launch:
        """Return the arguments for the turn, and set the conversation's id in `report`."""
        arguments = ["-p", "--verbose", "--output-format=stream-json"]
        if turn.resume:
            report.id = turn.resume.id
            self._earlier_cost[report.id] = _recorded_cost(turn.resume)
            arguments += ["--resume", report.id]
        else:
            report.id = turn.new_id
            self._earlier_cost[report.id] = 0
            arguments += ["--session-id", report.id]
        if turn.model:
            arguments.append(f"--model={turn.model}")
        if turn.budget and self.reports_cost:
            arguments.append(f"--max-budget-usd={turn.budget:.9f}")
        return Launch(arguments + self._rights(turn))

    def observe(self, event: dict[str, Any], report: Report) -> None:
        """Update `report` from one event."""
        kind = event.get("type")
        limit = as_dict(event.get("rate_limit_info"))
        if limit:
            report.quota = tuple(from_limit_info(limit, datetime.now(UTC))) or report.quota
        if limit.get("status") == "rejected":  # the same event also comes on success
            report.resets_at = parse_time(limit.get("resetsAt"))
        elif event.get("subtype") == "api_retry" and event.get("error") == "authentication_failed":
            # Claude Code would retry the refused key up to ten times.
            report.fail("The sign-in was refused.", "authentication")
            report.is_hopeless = True
        elif kind == "assistant":
            report.outcome = ERROR_OUTCOMES.get(as_text(event.get("error")))
            message = as_dict(event.get("message"))
            self._count_reply(message, report)
            for block in dicts(message.get("content")):
                if block.get("name"):
                    report.note_call(block["name"], block.get("input"))
                else:
                    report.activity = as_text(block.get("text")) or report.activity
        elif kind == "result":
            self._observe_result(event, report)

    def _count_reply(self, message: dict[str, Any], report: Report) -> None:
        """Add a reply's tokens to the running count, which the result later replaces with the turn's total."""
        reply_id = as_text(message.get("id"))
        if reply_id not in self._counted_replies:  # each piece of a reply repeats the reply's usage
            self._counted_replies.add(reply_id)
            usage = as_dict(message.get("usage"))
            report.tokens += sum(as_int(usage.get(name)) for name in TOKEN_FIELDS)

    def _observe_result(self, result: dict[str, Any], report: Report) -> None:
        """Record the turn's usage and outcome.

        The exit status and the result's `subtype` are not used, because both say success after some failures.
        """
        usage = as_dict(result.get("usage"))
        report.tokens = sum(as_int(usage.get(name)) for name in TOKEN_FIELDS)
        total_cost = float(result.get("total_cost_usd") or 0)
        report.cost = max(total_cost - self._earlier_cost.get(report.id, 0), 0)

        for denial in dicts(result.get("permission_denials")):
            report.refused.append(describe_call(denial.get("tool_name"), denial.get("tool_input")))

        text = as_text(result.get("result"))
        reason = as_text(result.get("terminal_reason"))
        if result.get("is_error") or reason.startswith("aborted"):
            outcome = "overflow" if reason == "prompt_too_long" else report.outcome
            report.fail(text or reason, outcome)
        else:
            report.outcome = "finished"
            report.answer = text

    def _rights(self, turn: Turn) -> list[str]:
        """Return the arguments that limit what the agent may do, and that install the guard."""
        if turn.is_read_only:
            return ["--tools=Read,Grep,Glob", "--strict-mcp-config", "--permission-mode=dontAsk"]
        allowed = []
        for command in turn.commands:
            allowed += [f"Bash({command})", f"Bash({command} *)"]
        guard = {"type": "command", "command": self.guard_command(turn, "PreToolUse")}
        settings = {
            "hooks": {"PreToolUse": [{"matcher": GUARDED_CALLS, "hooks": [guard]}]},
            "permissions": {"allow": allowed},
        }
        mode = "bypassPermissions" if turn.bypass else "acceptEdits"
        return [f"--permission-mode={mode}", f"--settings={json.dumps(settings)}"]


def _recorded_cost(ref: Ref) -> float:
    """Return what the conversation has cost so far in US dollars, or 0 if its file does not say."""
    with suppress(OSError, SegueError):
        for record in tail(ref.path, OBJECTS):
            if record.get("type") == "cost-state":
                return float(record.get("totalCostUSD") or 0)
    return 0


RUNNER = ClaudeRunner
