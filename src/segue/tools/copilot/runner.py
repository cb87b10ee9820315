"""Run Copilot CLI headless, with Segue's guard added as a plugin for that run."""

import json
import re
import shlex
import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from segue.core.coerce import as_dict, as_int, as_text
from segue.core.jsonl import loads
from segue.tools.copilot import approval
from segue.tools.runner import Launch, Outcome, Report, Runner, Turn

ERROR_TYPES: dict[str, Outcome] = {
    "rate_limit": "usage_limit",
    "quota": "usage_limit",
    "authentication": "authentication",
    "context_limit": "overflow",
}
HTTP_STATUSES: dict[int, Outcome] = {401: "authentication", 402: "usage_limit", 429: "usage_limit"}
# Copilot's own rules can match only a program or a git subcommand. The `approval` hook grants other commands.
MATCHABLE_COMMAND = re.compile(r"[\w./-]+|git [\w-]+")


class CopilotRunner(Runner):
    """Runs one turn of Copilot CLI, and reads its JSON output."""

    stop_signal = signal.SIGINT  # on SIGTERM, Copilot leaves the turn unsaved

    def launch(self, turn: Turn, report: Report) -> Launch:
        """Return the command line and its environment."""
        report.id = turn.resume.id if turn.resume else turn.new_id
        arguments = [
            f"--resume={report.id}" if turn.resume else f"--session-id={report.id}",
            "--output-format=json",
            "-C",  # without this, Copilot resumes in the folder where the conversation began
            str(turn.folder),
            "--no-ask-user",
        ]
        if turn.model:
            arguments.append(f"--model={turn.model}")
        arguments += self._permission_arguments(turn)
        return Launch(arguments, {"COPILOT_ALLOW_ALL": "false"})  # the user's own value could allow everything

    def observe(self, event: dict[str, Any], report: Report) -> None:
        """Update the report from one event. A sub-agent's replies and errors are not the turn's."""
        data = as_dict(event.get("data"))
        is_main = not event.get("agentId")
        match event.get("type"):
            case "tool.execution_start":
                command = as_dict(data.get("arguments")).get("command")
                report.activity = as_text(command or data.get("toolName"))
                report.calls.append(report.activity)
            case "assistant.message" if is_main:
                report.answer = as_text(data.get("content"))
                report.activity = report.answer or report.activity
            case "session.error" if is_main:
                error_type = as_text(data.get("errorType"))
                status = as_int(data.get("statusCode"))
                outcome = ERROR_TYPES.get(error_type) or HTTP_STATUSES.get(status)
                report.fail(as_text(data.get("message")), outcome)
            case "result" if event.get("exitCode") == 0:
                report.outcome = "finished"
                report.detail = ""

    def conclude(self, report: Report, status: int, errors: str) -> None:
        """Settle the outcome, and read the turn's tokens from the store, because Copilot does not print them."""
        if report.outcome and report.id:
            with suppress(OSError):
                ref = self.tool.store.locate(report.id)
                if ref:
                    report.tokens = _last_run_tokens(ref.path)
        super().conclude(report, status, errors)

    def _permission_arguments(self, turn: Turn) -> list[str]:
        if turn.is_read_only:
            return ["--available-tools=view,grep,glob", "--deny-tool=write", "--deny-tool=shell"]
        if turn.bypass:
            arguments = ["--allow-all"]
        else:
            arguments = ["--allow-tool=write"]
            for command in turn.commands:
                if MATCHABLE_COMMAND.fullmatch(command):
                    arguments.append(f"--allow-tool=shell({command})")
        arguments.append(f"--plugin-dir={self._write_plugin(turn)}")
        return arguments

    def _write_plugin(self, turn: Turn) -> Path:
        """Write a plugin with the guard and approval hooks, which is the only way to add hooks for one run."""
        guard_command = self.guard_command(turn, "preToolUse")
        approval_command = shlex.join([sys.executable, "-I", "-S", approval.__file__, *turn.commands])
        hooks = {
            "preToolUse": [{"type": "command", "bash": guard_command}],
            "permissionRequest": [{"type": "command", "bash": approval_command}],
        }
        folder = turn.scratch / "plugin"
        folder.mkdir()
        (folder / "plugin.json").write_text(json.dumps({"name": "segue-guard", "hooks": "hooks.json"}))
        (folder / "hooks.json").write_text(json.dumps({"version": 1, "hooks": hooks}))
        return folder


def _last_run_tokens(path: str) -> int:
    """Add up the tokens used since the conversation was last resumed."""
    tokens = 0
    with open(path, "rb") as lines:
        for line in lines:
            if b'"session.' not in line:  # saves decoding most lines
                continue
            event = as_dict(loads(line))
            if event.get("type") == "session.resume":
                tokens = 0
            elif event.get("type") == "session.usage_record":
                usage = as_dict(as_dict(event.get("data")).get("usage"))
                tokens += as_int(usage.get("inputTokens")) + as_int(usage.get("outputTokens"))
    return tokens


RUNNER = CopilotRunner
