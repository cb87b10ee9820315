"""Redact every field of a conversation that holds text. Names, ids, the author and images are left alone."""

from typing import Any

from msgspec.structs import replace

from segue.conversation.model import Conversation, Image, Message, Part, ToolCall, ToolResult
from segue.conversation.private import Withholder
from segue.conversation.secrets import Redactor

Hider = Redactor | Withholder

_NAME_KEYS = ("name", "key", "parameterkey")
_VALUE_KEYS = ("value", "parametervalue")


def redact(conversation: Conversation, redactor: Redactor) -> Conversation:
    """Redact a conversation's title, workspace, branch and messages."""
    title = redactor.text(conversation.title)
    workspace = conversation.workspace
    if workspace:
        workspace = redactor.text(workspace)
    git = conversation.git_at_start
    if git and git.branch:
        git = replace(git, branch=redactor.text(git.branch))
    messages = [redact_message(message, redactor) for message in conversation.messages]
    return replace(conversation, title=title, workspace=workspace, git_at_start=git, messages=messages)


def redact_message(message: Message, redactor: Hider) -> Message:
    """Redact each part of a message."""
    return replace(message, parts=[redact_part(part, redactor) for part in message.parts])


def redact_part(part: Part, redactor: Hider) -> Part:
    """Redact a part's text, output or arguments. An image is returned as it is."""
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
    """Redact the keys and values of a call's arguments, at any depth."""
    redacted: dict[str, Any] = {}
    for key, value in mapping.items():
        safe_key = redactor.text(key)
        if safe_key in redacted:  # two keys became the same placeholder, and both values must be kept
            safe_key = f"{safe_key} {len(redacted)}"
        name = _name_of_value(mapping) if key.lower() in _VALUE_KEYS else key
        redacted[safe_key] = _redact_value(name, value, redactor)
    return redacted


def _name_of_value(mapping: dict[str, Any]) -> str:
    """Return the name that describes the value in an object such as {"name": "DB_PASSWORD", "value": ...}."""
    members = {key.lower(): member for key, member in mapping.items()}
    for key in _NAME_KEYS:
        name = members.get(key)
        if isinstance(name, str):
            return name
    return "value"


def _redact_value(name: str, value: Any, redactor: Hider) -> Any:
    match value:
        case str():
            return redactor.value(name, value)
        case dict():
            return redact_input(value, redactor)
        case list() | tuple():
            items = [_redact_value(name, item, redactor) for item in value]
            return redactor.arguments(items) if _looks_like_command(items) else items
        case int():
            digits = str(value)
            redacted = redactor.value(name, digits)
            return value if redacted == digits else redacted
        case _:
            return value


def _looks_like_command(items: list[Any]) -> bool:
    is_all_text = all(isinstance(item, str) for item in items)
    return is_all_text and any(item.startswith("-") for item in items)
