"""No guard is injected: hooks come only from settings, and a file named for one run is skipped unless root owns it."""

import json
import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

from segue.core import jsonc
from segue.core.coerce import as_dict, as_int, as_list, as_text
from segue.tools.runner import Launch, Outcome, Report, Runner, Turn

PLAN_CALLS = ["enter_plan_mode", "exit_plan_mode"]  # headless, both are approved, and the way out leads to YOLO mode
READ_CALLS = ["read_file", "glob", "grep_search", "list_directory"]
OTHER_CALLS = ["write_file", "replace", "run_shell_command", "invoke_agent", "activate_skill", "web_fetch"]
STATUSES: dict[int, Outcome] = {41: "authentication", 401 % 256: "authentication", 429 % 256: "usage_limit"}


class GeminiRunner(Runner):
    def launch(self, turn: Turn, report: Report) -> Launch:
        report.id = turn.resume.id if turn.resume else turn.new_id
        policy = turn.scratch / "segue.toml"
        policy.write_text("".join(_rules(turn)), encoding="utf-8")
        mode = "default" if turn.is_read_only else "yolo" if turn.bypass else "auto_edit"
        arguments = ["--output-format=stream-json", "--skip-trust", f"--approval-mode={mode}"]
        arguments += ["--resume" if turn.resume else "--session-id", report.id]
        arguments += [f"--policy={path}" for path in (*self._own_policies(), policy)]
        arguments += ["--allowed-mcp-server-names=segue-none"] if turn.is_read_only else []
        return Launch([*arguments, *([f"--model={turn.model}"] if turn.model else [])])

    def observe(self, event: dict[str, Any], report: Report) -> None:
        kind = event.get("type")
        if kind == "message" and event.get("role") == "assistant":
            report.answer += as_text(event.get("content"))
            report.activity = report.answer
        elif kind == "tool_use":
            report.activity, report.answer = as_text(event.get("tool_name")), ""  # the answer follows the last call
        elif kind == "error" and event.get("severity") == "error":
            report.fail(as_text(event.get("message")))
        elif kind == "result":
            self._end(event, report)

    def conclude(self, report: Report, status: int, errors: str) -> None:
        if not status and report.outcome in (None, "finished") and not (report.tokens or report.activity):
            report.fail("It sent nothing to the model, as when the context window would overflow.", "overflow")
        super().conclude(report, status, errors)
        if report.outcome == "crash":
            report.outcome = STATUSES.get(status, "crash")
        if report.outcome == "usage_limit" and (delays := re.findall(r"retryDelayMs: (\d{1,11})\b", errors)):
            report.resets_at = datetime.now(UTC) + timedelta(milliseconds=int(delays[-1]))

    def _end(self, result: dict[str, Any], report: Report) -> None:
        report.tokens = as_int(as_dict(result.get("stats")).get("total_tokens"))
        if result.get("status") != "success":
            report.fail(as_text(as_dict(result.get("error")).get("message")) or report.detail or "It gave no reason.")
        else:
            report.outcome = report.outcome or "finished"

    def _own_policies(self) -> list[str]:
        """`--policy` replaces the user's policies, so they are named again."""
        root, paths = self.tool.store.root, []
        with suppress(FileNotFoundError, ValueError):  # it refuses to start with broken settings, and says why
            settings = jsonc.parse((root / "settings.json").read_text(encoding="utf-8")).value
            paths = as_list(as_dict(settings).get("policyPaths"))
        return paths or [str(root / "policies")]


def _rules(turn: Turn) -> list[str]:
    """What is allowed ranks lowest, so that the user's own denials hold. What is denied ranks highest."""
    if turn.is_read_only:
        return [
            _rule("deny", 0, toolName="*"),
            _rule("allow", 1, toolName=READ_CALLS),
            _rule("deny", 999, toolName=[*PLAN_CALLS, *OTHER_CALLS, "discovered_tool_*"]),
            _rule("deny", 999, toolName="*", mcpName="*"),
        ]
    if turn.bypass:
        return []
    allowed = [_rule("allow", 0, toolName="run_shell_command", commandPrefix=each) for each in turn.commands]
    return [_rule("deny", 999, toolName=[*PLAN_CALLS, "web_fetch"]), *allowed]


def _rule(decision: str, priority: int, **match: object) -> str:
    fields = {**match, "decision": decision, "priority": priority}
    return "[[rule]]\n" + "".join(f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in fields.items())


RUNNER = GeminiRunner
