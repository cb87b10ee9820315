import json
from pathlib import Path
from typing import Any

from segue.core.coerce import as_dict, as_int, as_text, dicts
from segue.tools.pi.reader import LIMIT
from segue.tools.runner import Launch, Report, Runner, Turn
from segue.tools.wiring import Setup

READING = "read,grep,find,ls"
TOKENS = ("input", "output", "cacheRead", "cacheWrite")


class PiRunner(Runner):
    """It ignores the wait that a provider asks for, and gives up within seconds, so no turn is hopeless."""

    reports_cost = True

    def launch(self, turn: Turn, report: Report) -> Launch:
        report.id = turn.resume.id if turn.resume else turn.new_id
        conversation = ["--session", turn.resume.path] if turn.resume else ["--session-id", turn.new_id]
        model = ["--model", turn.model] if turn.model else []
        return Launch(["--mode", "json", *conversation, *model, *self._rights(turn)])

    def observe(self, event: dict[str, Any], report: Report) -> None:
        kind, message = event.get("type"), as_dict(event.get("message"))
        if kind == "turn_start":
            report.outcome = None
        elif kind == "tool_execution_start":
            report.activity = as_text(event.get("toolName"))
        elif kind == "compaction_end":
            _count(as_dict(event.get("result")), report)
        elif kind == "message_end" and message.get("role") == "assistant":
            _count(message, report)
            _end_reply(message, report)

    def _rights(self, turn: Turn) -> list[str]:
        if turn.is_read_only:
            return ["--no-mcp", "--tools", READING]
        here = Path(__file__).parent
        guard = self.tool.wiring.shim(turn.scratch / "guard.js", here / "shim.js", Setup(list(turn.segue)))
        guard.path.write_text(guard.text, encoding="utf-8")
        arguments = ["--extension", str(guard.path)]
        if turn.bypass:
            return arguments
        commands, source = turn.scratch / "commands.js", (here / "commands.js").read_text(encoding="utf-8")
        commands.write_text(source.replace("SEGUE_COMMANDS", json.dumps(turn.commands)), encoding="utf-8")
        tools = f"{READING},edit,write{',bash' if turn.commands else ''}"
        return [*arguments, "--extension", str(commands), "--no-mcp", "--tools", tools]


def _count(source: dict[str, Any], report: Report) -> None:
    usage = as_dict(source.get("usage"))
    report.tokens += sum(as_int(usage.get(name)) for name in TOKENS)
    report.cost += cost if isinstance(cost := as_dict(usage.get("cost")).get("total"), int | float) else 0


def _end_reply(reply: dict[str, Any], report: Report) -> None:
    """Pi exits with 0 after a provider's error, so the last reply decides."""
    reason, error = as_text(reply.get("stopReason")), as_text(reply.get("errorMessage"))
    text = "\n".join(as_text(block.get("text")) for block in dicts(reply.get("content")) if block.get("type") == "text")
    report.activity = text or report.activity
    if reason == "stop":
        report.outcome, report.answer, report.detail = "finished", text, ""
    elif reason != "toolUse":
        report.fail(
            error or f"The model's reply ended early: {reason}.", "usage_limit" if LIMIT.search(error) else None
        )


RUNNER = PiRunner
