import json
import re
import shlex
import signal
import sys
from contextlib import suppress
from typing import Any

from segue.core.coerce import as_dict, as_int, as_text
from segue.core.jsonl import loads
from segue.tools.copilot import approval
from segue.tools.runner import Launch, Outcome, Report, Runner, Turn

ERRORS: dict[str, Outcome] = {
    "rate_limit": "usage_limit",
    "quota": "usage_limit",
    "authentication": "authentication",
    "context_limit": "overflow",
}
STATUSES: dict[int, Outcome] = {401: "authentication", 402: "usage_limit", 429: "usage_limit"}
NAMEABLE = re.compile(r"[\w./-]+|git [\w-]+")  # what its own rules can match. `approval` grants the rest


class CopilotRunner(Runner):
    stop_signal = signal.SIGINT  # on SIGTERM it leaves the turn unsaved

    def launch(self, turn: Turn, report: Report) -> Launch:
        report.id = turn.resume.id if turn.resume else turn.new_id
        arguments = [f"--resume={report.id}" if turn.resume else f"--session-id={report.id}", "--output-format=json"]
        arguments += ["-C", str(turn.folder)]  # or it resumes in the folder where the conversation began
        arguments += ["--no-ask-user", *([f"--model={turn.model}"] if turn.model else []), *self._rights(turn)]
        return Launch(arguments, {"COPILOT_ALLOW_ALL": "false"})  # the user's own value would allow everything

    def observe(self, event: dict[str, Any], report: Report) -> None:
        data, is_own = as_dict(event.get("data")), not event.get("agentId")
        match event.get("type"):
            case "tool.execution_start":
                report.activity = as_text(as_dict(data.get("arguments")).get("command") or data.get("toolName"))
            case "assistant.message" if is_own:
                report.answer = as_text(data.get("content"))
                report.activity = report.answer or report.activity
            case "session.error" if is_own:
                outcome = ERRORS.get(as_text(data.get("errorType"))) or STATUSES.get(as_int(data.get("statusCode")))
                report.fail(as_text(data.get("message")), outcome)
            case "result" if event.get("exitCode") == 0:
                report.outcome, report.detail = "finished", ""

    def conclude(self, report: Report, status: int, errors: str) -> None:
        with suppress(OSError):
            if report.outcome and report.id and (ref := self.tool.store.locate(report.id)):
                report.tokens = _last_run_tokens(ref.path)
        super().conclude(report, status, errors)

    def _rights(self, turn: Turn) -> list[str]:
        if turn.is_read_only:
            return ["--available-tools=view,grep,glob", "--deny-tool=write", "--deny-tool=shell"]
        named = (f"--allow-tool=shell({each})" for each in turn.commands if NAMEABLE.fullmatch(each))
        allowed = ["--allow-all"] if turn.bypass else ["--allow-tool=write", *named]
        return [*allowed, f"--plugin-dir={self._plugin(turn)}"]

    def _plugin(self, turn: Turn) -> str:
        """A plugin is the only way to add hooks for one run."""
        commands = {
            "preToolUse": self.guard_command(turn, "preToolUse"),
            "permissionRequest": shlex.join([sys.executable, "-I", "-S", approval.__file__, *turn.commands]),
        }
        hooks = {event: [{"type": "command", "bash": command}] for event, command in commands.items()}
        folder = turn.scratch / "plugin"
        folder.mkdir()
        (folder / "plugin.json").write_text(json.dumps({"name": "segue-guard", "hooks": "hooks.json"}))
        (folder / "hooks.json").write_text(json.dumps({"version": 1, "hooks": hooks}))
        return str(folder)


def _last_run_tokens(path: str) -> int:
    """Usage is kept in the store, and not printed."""
    tokens = 0
    with open(path, "rb") as lines:
        for event in (as_dict(loads(line)) for line in lines if b'"session.' in line):
            if event.get("type") == "session.resume":
                tokens = 0
            elif event.get("type") == "session.usage_record":
                usage = as_dict(as_dict(event.get("data")).get("usage"))
                tokens += as_int(usage.get("inputTokens")) + as_int(usage.get("outputTokens"))
    return tokens


RUNNER = CopilotRunner
