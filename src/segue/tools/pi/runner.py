"""Run Pi headless, with `pi --mode json`.

Pi has no permission system, so extensions enforce the limits: `shim.js` asks the guard, and `commands.js` allows only
the listed commands.
"""

import json
from pathlib import Path
from typing import Any

from segue.core.coerce import as_dict, as_int, as_text, dicts
from segue.tools.pi.entries import TOKEN_FIELDS
from segue.tools.runner import Launch, Report, Runner, Turn
from segue.tools.wiring import Setup

HERE = Path(__file__).parent
READING_TOOLS = "read,grep,find,ls"


class PiRunner(Runner):
    """Starts one headless turn of Pi, and interprets its events.

    No turn is ever hopeless: Pi ignores the wait that a provider asks for, and gives up within seconds.
    """

    reports_cost = True

    def launch(self, turn: Turn, report: Report) -> Launch:
        """Return the arguments for the turn, and set the conversation's id in `report`."""
        arguments = ["--mode", "json"]
        if turn.resume:
            report.id = turn.resume.id
            arguments += ["--session", turn.resume.path]
        else:
            report.id = turn.new_id
            arguments += ["--session-id", turn.new_id]
        if turn.model:
            arguments += ["--model", turn.model]
        return Launch(arguments + self._rights(turn))

    def observe(self, event: dict[str, Any], report: Report) -> None:
        """Update `report` from one event."""
        kind = event.get("type")
        message = as_dict(event.get("message"))
        if kind == "turn_start":
            report.outcome = None
        elif kind == "tool_execution_start":
            report.note_call(event.get("toolName"), event.get("args"))
        elif kind == "compaction_end":
            _count_usage(as_dict(event.get("result")), report)
        elif kind == "message_end" and message.get("role") == "assistant":
            _count_usage(message, report)
            _observe_reply(message, report)

    def _rights(self, turn: Turn) -> list[str]:
        """Write the extensions that limit the agent, and return the arguments that load them."""
        if turn.is_read_only:
            return ["--no-mcp", "--tools", READING_TOOLS]
        if turn.bypass:
            return self._guard(turn)
        tools = f"{READING_TOOLS},edit,write"
        if turn.commands:
            tools += ",bash"
        return [*self._guard(turn), *self._allow_list(turn), "--no-mcp", "--tools", tools]

    def _guard(self, turn: Turn) -> list[str]:
        """Write the extension that asks the guard, and return the arguments that load it."""
        guard = self.tool.wiring.shim(turn.scratch / "guard.js", HERE / "shim.js", Setup(list(turn.segue)))
        guard.path.write_text(guard.text, encoding="utf-8")
        return ["--extension", str(guard.path)]

    def _allow_list(self, turn: Turn) -> list[str]:
        """Write the extension that allows only the turn's commands, and return the arguments that load it."""
        return filled_extension(HERE / "commands.js", "SEGUE_COMMANDS", turn.commands, turn)


def filled_extension(template: Path, placeholder: str, value: object, turn: Turn) -> list[str]:
    """Write an extension for one turn, with `value` in place of `placeholder`. Returns the arguments that load it."""
    text = template.read_text(encoding="utf-8").replace(placeholder, json.dumps(value))
    extension = turn.scratch / template.name
    extension.write_text(text, encoding="utf-8")
    return ["--extension", str(extension)]


def _count_usage(source: dict[str, Any], report: Report) -> None:
    """Add the tokens and cost of a reply or a compaction."""
    usage = as_dict(source.get("usage"))
    report.tokens += sum(as_int(usage.get(name)) for name in TOKEN_FIELDS)
    cost = as_dict(usage.get("cost")).get("total")
    if isinstance(cost, int | float):
        report.cost += cost


def _observe_reply(reply: dict[str, Any], report: Report) -> None:
    """Set the outcome from a reply. The last reply decides, because Pi exits with 0 even after a provider's error."""
    text_blocks = [block for block in dicts(reply.get("content")) if block.get("type") == "text"]
    text = "\n".join(as_text(block.get("text")) for block in text_blocks)
    report.activity = text or report.activity
    reason = as_text(reply.get("stopReason"))
    if reason == "stop":
        report.outcome = "finished"
        report.answer = text
        report.detail = ""
    elif reason != "toolUse":
        error = as_text(reply.get("errorMessage"))
        detail = error or f"The model's reply ended early: {reason}."
        report.fail(detail)


RUNNER = PiRunner
