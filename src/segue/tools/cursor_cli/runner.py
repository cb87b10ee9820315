import hashlib
import os
from pathlib import Path
from typing import Any

from segue.core.coerce import as_dict, as_int, as_text, dicts
from segue.core.errors import SegueError
from segue.tools.runner import Launch, Report, Runner, Turn

TOKENS = ("inputTokens", "cacheWriteTokens", "cacheReadTokens", "outputTokens")


class CursorCliRunner(Runner):
    """Rules and hooks come only from the user's or the project's files, so commands are left to Cursor's sandbox."""

    is_verified = False
    can_review = False  # its `ask` mode is not known to hold back MCP tools

    def launch(self, turn: Turn, report: Report) -> Launch:
        if turn.is_read_only:
            raise SegueError("usage", "Cursor CLI has no mode in which it cannot write.", "Choose another reviewer.")
        arguments = ["--print", "--output-format", "stream-json", "--trust"]
        arguments += ["--force"] if turn.bypass else ["--sandbox", "enabled"] if turn.commands else []
        arguments += ["--model", turn.model] if turn.model else []
        if turn.resume:
            digest = hashlib.md5(os.fsencode(turn.folder.resolve()), usedforsecurity=False).hexdigest()
            if Path(turn.resume.path).parent.parent.name != digest:  # it would silently start an empty chat
                message = f"Cursor CLI cannot resume {turn.resume.id} in {turn.folder}: it began elsewhere."
                raise SegueError("usage", message, "Copy the conversation into this folder.")
            report.id = turn.resume.id
            arguments += ["--resume", report.id]
        return Launch(arguments)

    def observe(self, event: dict[str, Any], report: Report) -> None:
        report.id = report.id or as_text(event.get("session_id")) or None
        match event.get("type"):
            case "assistant":
                blocks = dicts(as_dict(event.get("message")).get("content"))
                report.activity = report.answer = "".join(as_text(block.get("text")) for block in blocks)
            case "tool_call":
                report.activity = next(iter(as_dict(event.get("tool_call"))), "").removesuffix("ToolCall")
            case "result":
                report.tokens = sum(as_int(as_dict(event.get("usage")).get(name)) for name in TOKENS)
                text = as_text(event.get("result"))  # all the turn's messages, run together
                if event.get("is_error") is False and event.get("subtype") == "success":
                    report.outcome, report.answer = "finished", report.answer or text
                else:
                    report.fail(text or as_text(event.get("subtype")))


RUNNER = CursorCliRunner
