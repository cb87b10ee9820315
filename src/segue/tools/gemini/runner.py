"""Run Gemini CLI headless, with a policy file that says what the agent may do.

Segue's guard is not injected. Hooks come only from settings files, and Gemini CLI skips a settings file that is
named for one run unless root owns it.
"""

import json
import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

from segue.core import jsonc
from segue.core.coerce import as_dict, as_int, as_list, as_text
from segue.tools.runner import Launch, Outcome, Report, Runner, Turn

# A headless run approves both of these, and leaving plan mode switches to YOLO mode, which allows everything.
PLAN_CALLS = ["enter_plan_mode", "exit_plan_mode"]
READ_CALLS = ["read_file", "glob", "grep_search", "list_directory"]
OTHER_CALLS = ["write_file", "replace", "run_shell_command", "invoke_agent", "activate_skill", "web_fetch"]

LOWEST_PRIORITY = 0
HIGHEST_PRIORITY = 999

# After an API failure, Gemini CLI exits with the HTTP status modulo 256. 41 is its own code for a failed sign-in.
EXIT_STATUSES: dict[int, Outcome] = {
    41: "authentication",
    401 % 256: "authentication",
    429 % 256: "usage_limit",
}


class GeminiRunner(Runner):
    """Runs one turn of Gemini CLI, and reads its `stream-json` output."""

    def launch(self, turn: Turn, report: Report) -> Launch:
        """Write the turn's policy file, and return the command line."""
        report.id = turn.resume.id if turn.resume else turn.new_id
        policy = turn.scratch / "segue.toml"
        policy.write_text("".join(_rules(turn)), encoding="utf-8")

        arguments = [
            "--output-format=stream-json",
            "--skip-trust",
            f"--approval-mode={_approval_mode(turn)}",
            "--resume" if turn.resume else "--session-id",
            report.id,
        ]
        # `--policy` replaces the user's policies, so they are named again.
        for path in (*self._user_policies(), policy):
            arguments.append(f"--policy={path}")
        if turn.is_read_only:
            arguments.append("--allowed-mcp-server-names=segue-none")  # no server has this name
        if turn.model:
            arguments.append(f"--model={turn.model}")
        return Launch(arguments)

    def observe(self, event: dict[str, Any], report: Report) -> None:
        """Update the report from one event. The answer arrives in pieces, and the result event has no text."""
        kind = event.get("type")
        if kind == "message" and event.get("role") == "assistant":
            report.answer += as_text(event.get("content"))
            report.activity = report.answer
        elif kind == "tool_use":
            report.note_call(event.get("tool_name"), event.get("parameters"))
            report.answer = ""  # the answer is what follows the last call
        elif kind == "error" and event.get("severity") == "error":
            report.fail(as_text(event.get("message")))
        elif kind == "result":
            _observe_result(event, report)

    def conclude(self, report: Report, status: int, errors: str) -> None:
        """Settle the outcome from the exit status, and find when a usage limit resets."""
        looks_successful = not status and report.outcome in (None, "finished")
        if looks_successful and not (report.tokens or report.activity):
            report.fail("Gemini CLI sent nothing to the model. The context window is probably full.", "overflow")
        super().conclude(report, status, errors)
        if report.outcome == "crash":
            report.outcome = EXIT_STATUSES.get(status, "crash")
        if report.outcome == "usage_limit":
            delays = re.findall(r"retryDelayMs: (\d{1,11})\b", errors)
            if delays:
                report.resets_at = datetime.now(UTC) + timedelta(milliseconds=int(delays[-1]))

    def _user_policies(self) -> list[str]:
        """Return the policy files and folders that Gemini CLI would load without `--policy`."""
        root = self.tool.store.root
        paths = []
        # Broken settings are left for Gemini CLI to report: it refuses to start, and says why.
        with suppress(FileNotFoundError, ValueError):
            text = (root / "settings.json").read_text(encoding="utf-8")
            settings = as_dict(jsonc.parse(text).value)
            paths = as_list(settings.get("policyPaths"))
        return paths or [str(root / "policies")]


def _observe_result(result: dict[str, Any], report: Report) -> None:
    stats = as_dict(result.get("stats"))
    report.tokens = as_int(stats.get("total_tokens"))
    if result.get("status") == "success":
        report.outcome = report.outcome or "finished"
        return
    message = as_text(as_dict(result.get("error")).get("message"))
    report.fail(message or report.detail or "It gave no reason.")


def _approval_mode(turn: Turn) -> str:
    if turn.is_read_only:
        return "default"
    return "yolo" if turn.bypass else "auto_edit"


def _rules(turn: Turn) -> list[str]:
    """Return the rules of the turn's policy file.

    Allowing rules rank low, so that the user's own denials still hold. Denials of named calls rank highest.
    """
    if turn.is_read_only:
        return [
            _rule("deny", LOWEST_PRIORITY, toolName="*"),
            _rule("allow", LOWEST_PRIORITY + 1, toolName=READ_CALLS),
            _rule("deny", HIGHEST_PRIORITY, toolName=[*PLAN_CALLS, *OTHER_CALLS, "discovered_tool_*"]),
            _rule("deny", HIGHEST_PRIORITY, toolName="*", mcpName="*"),
        ]
    if turn.bypass:
        return []
    rules = [_rule("deny", HIGHEST_PRIORITY, toolName=[*PLAN_CALLS, "web_fetch"])]
    for command in turn.commands:
        rules.append(_rule("allow", LOWEST_PRIORITY, toolName="run_shell_command", commandPrefix=command))
    return rules


def _rule(decision: str, priority: int, **conditions: object) -> str:
    """Format one rule as TOML, whose strings and lists are written like JSON's."""
    fields = {**conditions, "decision": decision, "priority": priority}
    lines = ["[[rule]]"]
    for key, value in fields.items():
        lines.append(f"{key} = {json.dumps(value, ensure_ascii=False)}")
    return "\n".join(lines) + "\n"


RUNNER = GeminiRunner
