"""Run Cursor's command-line agent headless. This has not been tried with the real program.

Cursor takes rules and hooks only from the user's or the project's files. So Segue's guard is not injected, and
commands are left to Cursor's own sandbox.
"""

from typing import Any

from segue.core.coerce import as_dict, as_int, as_text, dicts
from segue.core.errors import SegueError
from segue.tools.cursor_cli.store import folder_name, folder_of
from segue.tools.runner import Launch, Report, Runner, Turn

TOKEN_FIELDS = ("inputTokens", "cacheWriteTokens", "cacheReadTokens", "outputTokens")


class CursorCliRunner(Runner):
    """Runs one turn of the agent, and reads its `stream-json` output."""

    is_verified = False
    can_review = False  # its `ask` mode is not known to block MCP tools

    def launch(self, turn: Turn, report: Report) -> Launch:
        """Return the command line. Refuses a read-only turn, and a chat that began in another folder."""
        if turn.is_read_only:
            raise SegueError("usage", "Cursor CLI has no mode in which it cannot write.", "Choose another reviewer.")
        arguments = ["--print", "--output-format", "stream-json", "--trust"]
        if turn.bypass:
            arguments.append("--force")
        elif turn.commands:
            arguments += ["--sandbox", "enabled"]
        if turn.model:
            arguments += ["--model", turn.model]
        if turn.resume:
            if folder_of(turn.resume) != folder_name(turn.folder.resolve()):  # it would silently start an empty chat
                message = f"Cursor CLI cannot resume {turn.resume.id} in {turn.folder}: it began elsewhere."
                raise SegueError("usage", message, "Copy the conversation into this folder.")
            report.id = turn.resume.id
            arguments += ["--resume", report.id]
        return Launch(arguments)

    def observe(self, event: dict[str, Any], report: Report) -> None:
        """Update the report from one event."""
        report.id = report.id or as_text(event.get("session_id")) or None
        match event.get("type"):
            case "assistant":
                blocks = dicts(as_dict(event.get("message")).get("content"))
                report.answer = "".join(as_text(block.get("text")) for block in blocks)
                report.activity = report.answer
            case "tool_call":
                call = as_dict(event.get("tool_call"))  # such as {"readToolCall": {...}}
                name = next(iter(call), "")
                report.activity = name.removesuffix("ToolCall")
            case "result":
                _observe_result(event, report)


def _observe_result(result: dict[str, Any], report: Report) -> None:
    usage = as_dict(result.get("usage"))
    report.tokens = sum(as_int(usage.get(field)) for field in TOKEN_FIELDS)
    text = as_text(result.get("result"))  # all the turn's messages run together, so the last message is preferred
    if result.get("is_error") is False and result.get("subtype") == "success":
        report.outcome = "finished"
        report.answer = report.answer or text
    else:
        report.fail(text or as_text(result.get("subtype")))


RUNNER = CursorCliRunner
