"""Redact every field of a conversation that holds text. Names, ids, the author and images are left alone."""

from typing import Any

from msgspec.structs import replace

from segue.conversation.model import Conversation, Image, Message, Part, ToolCall, ToolResult
from segue.conversation.private import Withholder
from segue.conversation.secrets import Redactor

Hider = Redactor | Withholder


def redact(conversation: Conversation, redactor: Redactor) -> Conversation:
    git = conversation.git_at_start
    return replace(
        conversation,
        title=redactor.text(conversation.title),
        workspace=conversation.workspace and redactor.text(conversation.workspace),
        git_at_start=replace(git, branch=redactor.text(git.branch)) if git and git.branch else git,
        messages=[redact_message(message, redactor) for message in conversation.messages],
    )


def redact_message(message: Message, redactor: Hider) -> Message:
    return replace(message, parts=[redact_part(part, redactor) for part in message.parts])


def redact_part(part: Part, redactor: Hider) -> Part:
    match part:
        case Image():
            return part
        case ToolCall():
            return replace(part, input=redact_input(part.input, redactor))
        case ToolResult():
            return replace(part, output=redactor.text(part.output))
        case _:
            return replace(part, text=redactor.text(part.text))


def redact_input(mapping: dict[str, Any], redactor: Hider) -> dict[str, Any]:
    redacted: dict[str, Any] = {}
    for key, value in mapping.items():
        safe_key = redactor.text(key)
        if safe_key in redacted:  # two keys became the same mark, and neither's value may be lost
            safe_key = f"{safe_key} {len(redacted)}"
        # In {"name": "DB_PASSWORD", "value": ...} the telling name is a sibling.
        label = mapping.get("name", mapping.get("key")) if key == "value" else None
        redacted[safe_key] = _value(label if isinstance(label, str) else key, value, redactor)
    return redacted


def _value(name: str, value: Any, redactor: Hider) -> Any:
    match value:
        case str():
            return redactor.value(name, value)
        case dict():
            return redact_input(value, redactor)
        case list() | tuple():
            items = [_value(name, item, redactor) for item in value]
            is_command = all(isinstance(item, str) for item in items) and any(item.startswith("-") for item in items)
            return redactor.arguments(items) if is_command else items
        case int() if (hidden := redactor.value(name, str(value))) != str(value):
            return hidden
        case _:
            return value
