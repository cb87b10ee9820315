"""Pi's entries, and what one says."""

from typing import Any

from msgspec import Struct
from msgspec.json import Decoder

from segue.conversation.calls import tool_call
from segue.conversation.model import Context, Image, Message, Part, Reasoning, Summary, Text, ToolResult
from segue.core.coerce import as_dict, as_text, dicts
from segue.core.times import parse_time
from segue.tools.reader import Reading, user_parts

UNKNOWN_MODEL = "unknown"
BOOKKEEPING = frozenset(
    "session session_info model_change thinking_level_change label custom usage context_edit".split()
)
INJECTED = frozenset({"file", "skill"})


class Entry(Struct, rename="camel", gc=False):
    """Only the fields that are read, and of any type: a newer version must not make an entry undecodable."""

    type: Any = None
    id: Any = None
    parent_id: Any = ""  # the oldest files have no links, and are linear
    timestamp: Any = None
    cwd: Any = None
    parent_session: Any = None
    message: Any = None
    content: Any = None
    summary: Any = None
    first_kept_entry_id: Any = None
    first_kept_entry_index: Any = None
    usage: Any = None
    name: Any = None

    def role(self) -> str:
        return as_text(as_dict(self.message).get("role"))


ENTRIES = Decoder(Entry)


def message_of(entry: Entry, reading: Reading) -> Message | None:
    parts = _parts(entry, reading)
    if not parts:
        return None
    body = as_dict(entry.message)
    at = parse_time(entry.timestamp) or parse_time(body.get("timestamp"))
    if entry.role() != "assistant":
        return Message("user", parts, at)
    model = as_text(body.get("model"))
    return Message("assistant", parts, at, None if model in ("", UNKNOWN_MODEL) else model)


def _parts(entry: Entry, reading: Reading) -> list[Part]:
    match as_text(entry.type):
        case "message":
            return _message_parts(as_dict(entry.message), reading)
        case "compaction":
            return [Summary(as_text(entry.summary))]
        case "branch_summary":  # it stands for an abandoned branch, and not for the turns before it
            return [Context(as_text(entry.summary), is_output=True)]
        case "custom_message":
            return [Context(_text(entry.content))]
        case kind if kind not in BOOKKEEPING:
            reading.pass_over(entry.type)
    return []


def _message_parts(body: dict[str, Any], reading: Reading) -> list[Part]:
    content = body.get("content")
    match body.get("role"):
        case "user" | "assistant":
            return [part for block in _blocks(content) for part in _block_parts(block, body, reading)]
        case "toolResult":
            images = tuple(filter(None, map(_image, _blocks(content))))
            return [ToolResult(as_text(body.get("toolCallId")), _text(content), body.get("isError") is True, images)]
        case "bashExecution":  # a command that the person ran, and with `!!` kept from the model
            text = f"$ {as_text(body.get('command'))}\n{as_text(body.get('output'))}"
            return [Context(text, is_output=not body.get("excludeFromContext"))]
        case "custom" | "hookMessage":
            return [Context(_text(content))]
        case role if role != "system":
            reading.pass_over(f"{role} message")
    return []


def _block_parts(block: dict[str, Any], body: dict[str, Any], reading: Reading) -> list[Part]:
    kind = block.get("type")
    if kind == "text":
        text = as_text(block.get("text"))
        return user_parts(text, INJECTED) if body["role"] == "user" else [Text(text)] if text.strip() else []
    if kind == "thinking":
        text = as_text(block.get("thinking"))
        return [Reasoning(text)] if text.strip() and not block.get("redacted") else []
    if kind == "toolCall":
        was_cut_off = body.get("stopReason") in ("aborted", "error")  # then it is half written, and never ran
        return [] if was_cut_off else [tool_call(block.get("id"), block.get("name"), block.get("arguments"))]
    if image := _image(block):
        return [image]
    reading.pass_over(f"{kind} block")
    return []


def _blocks(content: object) -> list[dict[str, Any]]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else dicts(content)


def _text(content: object) -> str:
    return "\n".join(as_text(block["text"]) for block in _blocks(content) if "text" in block)


def _image(block: dict[str, Any]) -> Image | None:
    data = as_text(block.get("data"))
    return Image(as_text(block.get("mimeType")), data) if data and block.get("type") == "image" else None
