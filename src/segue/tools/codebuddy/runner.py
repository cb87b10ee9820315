"""Run CodeBuddy Code headless. It takes Claude Code's options, and prints the same events except for the result."""

import json
import shlex
from typing import Any

from segue.core.coerce import as_dict, as_int, as_list, as_text, dicts
from segue.tools.claude.runner import ClaudeRunner
from segue.tools.codebuddy.reader import LIMIT_CODES
from segue.tools.runner import Outcome, Report, Turn

HTTP_STATUSES: dict[int, Outcome] = {401: "authentication", 402: "usage_limit", 429: "usage_limit"}
TOKEN_FIELDS = ("inputTokens", "cacheCreationInputTokens", "cacheReadInputTokens", "outputTokens")


class CodeBuddyRunner(ClaudeRunner):
    """Runs one turn of CodeBuddy Code. Only its result event shows a failure, since it exits with 0 either way."""

    reports_cost = False

    def observe(self, event: dict[str, Any], report: Report) -> None:
        """Update the report from one event."""
        if event.get("type") != "result":
            super().observe(event, report)
            return
        report.tokens = _turn_tokens(event)
        if event.get("is_error") is False and event.get("subtype") == "success":
            report.outcome = "finished"
            report.answer = as_text(event.get("result"))
        else:
            errors = [as_text(error) for error in as_list(event.get("errors"))]
            detail = "\n".join(errors) or as_text(event.get("subtype"))
            report.fail(detail, _failure_outcome(event))

    def _rights(self, turn: Turn) -> list[str]:
        """Return the arguments that limit what the agent may do.

        CodeBuddy ends the turn if the model calls a tool that is left out, or denied by its bare name. So a reviewer
        is given the writing tools, and each use of them is refused by a pattern.
        """
        if not turn.is_read_only:
            return super()._rights(turn)
        denial = json.dumps(self.tool.wiring.denial("PreToolUse", "A reviewer may only read."))
        hook = {"type": "command", "command": shlex.join(["echo", denial])}
        settings = {
            "permissions": {"deny": ["Write(**)", "Write(//**)", "Edit(**)", "Edit(//**)", "Bash(*)"]},
            "disableAllHooks": False,
            "hooks": {"PreToolUse": [{"matcher": "Write|Edit|Bash", "hooks": [hook]}]},  # for what a pattern misses
        }
        return [
            "--tools=Read,Grep,Glob,Write,Edit,Bash",
            "--strict-mcp-config",
            "--permission-mode=dontAsk",
            f"--settings={json.dumps(settings)}",
        ]


def _turn_tokens(result: dict[str, Any]) -> int:
    """Add up `modelUsage`, which counts only this turn. The result's `usage` includes earlier turns."""
    tokens = 0
    for usage in as_dict(result.get("modelUsage")).values():
        for field in TOKEN_FIELDS:
            tokens += as_int(as_dict(usage).get(field))
    return tokens


def _failure_outcome(result: dict[str, Any]) -> Outcome | None:
    """Return the outcome of the first error that has a known code or status."""
    for error in dicts(result.get("errors_info")):
        if error.get("code") in LIMIT_CODES:
            return "usage_limit"
        if outcome := HTTP_STATUSES.get(as_int(error.get("status"))):
            return outcome
    return None


RUNNER = CodeBuddyRunner
