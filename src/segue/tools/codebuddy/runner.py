import json
import shlex
from typing import Any

from segue.core.coerce import as_dict, as_int, as_list, as_text, dicts
from segue.tools.claude.runner import ClaudeRunner
from segue.tools.codebuddy.reader import LIMIT_CODES
from segue.tools.runner import Outcome, Report, Turn

STATUSES: dict[int, Outcome] = {401: "authentication", 402: "usage_limit", 429: "usage_limit"}
TOKENS = ("inputTokens", "cacheCreationInputTokens", "cacheReadInputTokens", "outputTokens")


class CodeBuddyRunner(ClaudeRunner):
    """It takes Claude Code's options and prints its events, but for the result. It exits with 0 after a failure."""

    reports_cost = False

    def observe(self, event: dict[str, Any], report: Report) -> None:
        if event.get("type") != "result":
            super().observe(event, report)
            return
        models = as_dict(event.get("modelUsage")).values()  # `usage` includes the earlier turns
        report.tokens = sum(as_int(as_dict(usage).get(name)) for usage in models for name in TOKENS)
        if event.get("is_error") is False and event.get("subtype") == "success":
            report.outcome, report.answer = "finished", as_text(event.get("result"))
        else:
            detail = "\n".join(map(as_text, as_list(event.get("errors")))) or as_text(event.get("subtype"))
            report.fail(detail, next(filter(None, map(_outcome, dicts(event.get("errors_info")))), None))

    def _rights(self, turn: Turn) -> list[str]:
        """A call to a tool that is left out, or denied by its bare name, ends the turn. These are only refused."""
        if not turn.is_read_only:
            return super()._rights(turn)
        denial = json.dumps(self.tool.wiring.denial("PreToolUse", "A reviewer may only read."))
        hook = {"type": "command", "command": shlex.join(["echo", denial])}
        settings = {
            "permissions": {"deny": ["Write(**)", "Write(//**)", "Edit(**)", "Edit(//**)", "Bash(*)"]},
            "disableAllHooks": False,
            "hooks": {"PreToolUse": [{"matcher": "Write|Edit|Bash", "hooks": [hook]}]},  # for what a pattern misses
        }
        tools = ["--tools=Read,Grep,Glob,Write,Edit,Bash", "--strict-mcp-config"]
        return [*tools, "--permission-mode=dontAsk", f"--settings={json.dumps(settings)}"]


def _outcome(error: dict[str, Any]) -> Outcome | None:
    return "usage_limit" if error.get("code") in LIMIT_CODES else STATUSES.get(as_int(error.get("status")))


RUNNER = CodeBuddyRunner
