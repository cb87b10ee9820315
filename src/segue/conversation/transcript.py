"""Flatten a conversation for a model that judges it, keeping what was said and done apart from tool output."""

import json
from datetime import datetime
from typing import NamedTuple

from segue.conversation.model import Conversation, Image, Message, Role, Summary, Text, ToolCall, ToolResult

OUTPUT_LENGTH = 2000


class TranscriptEntry(NamedTuple):
    """One message as plain text. `text` is what was said and done, and `tool_output` is what tools printed."""

    role: Role
    text: str
    tool_output: str
    at: datetime | None


def transcript(conversation: Conversation) -> list[TranscriptEntry]:
    """Return a plain-text entry for each message.

    Calls appear as JSON in `text`. Each result is cut to its first 2,000 characters.
    """
    return [transcript_entry(message) for message in conversation.messages]


def transcript_entry(message: Message) -> TranscriptEntry:
    """Return one message as plain text."""
    lines = []
    outputs = []
    for part in message.parts:
        if isinstance(part, Text):
            lines.append(part.text)
        elif isinstance(part, ToolCall):
            call = {"tool": part.name, "input": part.input}
            lines.append(json.dumps(call, ensure_ascii=False))
        elif isinstance(part, Summary):
            lines.append(f"[summary] {part.text}")
        elif isinstance(part, Image):
            lines.append("[image]")
        elif isinstance(part, ToolResult):
            outputs.append(part.output[:OUTPUT_LENGTH])
    return TranscriptEntry(role=message.role, text="\n".join(lines), tool_output="\n".join(outputs), at=message.at)
