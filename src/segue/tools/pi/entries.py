"""Decode Pi's entries, and turn them into messages.

The first line is a `session` header. Every other line has an `id`, a `parentId` and a `type`:

- `message`: a prompt, a reply, the result of a call, or a command that the user ran. `message.role` says which.
- `compaction`: a summary, which names the first earlier entry that was kept with it.
- `branch_summary` and `custom_message`: context from an abandoned branch, or from an extension.
- `session_info`: the conversation's name. The remaining types are bookkeeping.
"""

import re
from typing import Any

from msgspec import Struct
from msgspec.json import Decoder

from segue.conversation.calls import tool_call
from segue.conversation.model import Context, Image, Message, Part, Reasoning, Summary, Text, ToolResult
from segue.core.coerce import as_dict, as_text, dicts
from segue.core.times import parse_time
from segue.tools.prompts import attached, typed_command
from segue.tools.reader import Reading, user_parts

UNKNOWN_MODEL = "unknown"
BOOKKEEPING_TYPES = frozenset(
    "session session_info model_change thinking_level_change label custom usage context_edit".split()
)
INJECTED_TAGS = frozenset({"file", "skill"})
NAMED_TAG = re.compile(r'<(?P<tag>file|skill) name="(?P<name>[^"\n]+)"')
TOKEN_FIELDS = ("input", "output", "cacheRead", "cacheWrite")


class Entry(Struct, rename="camel", gc=False):
    """One line of a conversation's file, with only the fields that Segue reads.

    Every field takes any type, so that a newer Pi cannot make an entry undecodable.
    """

    type: Any = None
    id: Any = None
    parent_id: Any = ""  # the oldest files have no links, and each entry follows the entry before it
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
        """Return the role of the entry's message, or an empty string if it has no message."""
        return as_text(as_dict(self.message).get("role"))


ENTRIES = Decoder(Entry)


def message_of(entry: Entry, reading: Reading) -> Message | None:
    """Turn an entry into a message. Returns None if the entry has no content."""
    parts = _parts(entry, reading)
    if not parts:
        return None
    body = as_dict(entry.message)
    at = parse_time(entry.timestamp) or parse_time(body.get("timestamp"))
    if entry.role() != "assistant":
        return Message("user", parts, at=at)
    model = as_text(body.get("model"))
    is_known = model not in ("", UNKNOWN_MODEL)
    return Message("assistant", parts, at=at, model=model if is_known else None)


def _parts(entry: Entry, reading: Reading) -> list[Part]:
    match as_text(entry.type):
        case "message":
            return _message_parts(as_dict(entry.message), reading)
        case "compaction":
            return [Summary(as_text(entry.summary))]
        case "branch_summary":  # not a `Summary`: it stands for an abandoned branch, not for the turns before it
            return [Context(as_text(entry.summary), is_output=True)]
        case "custom_message":
            return [Context(joined_text(entry.content))]
        case kind if kind not in BOOKKEEPING_TYPES:
            reading.pass_over(entry.type)
    return []


def _message_parts(body: dict[str, Any], reading: Reading) -> list[Part]:
    """Turn the `message` of an entry into parts, according to its role."""
    content = body.get("content")
    match body.get("role"):
        case "user" | "assistant":
            parts = []
            for block in _blocks(content):
                parts += _block_parts(block, body, reading)
            return parts
        case "toolResult":
            images = filter(None, map(image_of, _blocks(content)))
            result = ToolResult(
                call_id=as_text(body.get("toolCallId")),
                output=joined_text(content),
                is_error=body.get("isError") is True,
                images=tuple(images),
            )
            return [result]
        case "bashExecution":  # a command that the user ran; `!!` keeps it from the model
            command = as_text(body.get("command"))
            output = as_text(body.get("output"))
            return [Context(f"$ {command}\n{output}", is_output=not body.get("excludeFromContext"))]
        case "custom" | "hookMessage":
            return [Context(joined_text(content))]
        case role if role != "system":
            reading.pass_over(f"{role} message")
    return []


def _block_parts(block: dict[str, Any], body: dict[str, Any], reading: Reading) -> list[Part]:
    """Turn one content block of a prompt or a reply into parts."""
    kind = block.get("type")
    if kind == "text":
        text = as_text(block.get("text"))
        if body["role"] == "user":
            return user_parts(text, INJECTED_TAGS) if reading.legacy else _prompt_parts(text)
        return [Text(text)] if text.strip() else []
    if kind == "thinking":
        text = as_text(block.get("thinking"))
        if block.get("redacted") or not text.strip():
            return []
        return [Reasoning(text)]
    if kind == "toolCall":
        if body.get("stopReason") in ("aborted", "error"):  # the call is half written, and never ran
            return []
        return [tool_call(block.get("id"), block.get("name"), block.get("arguments"))]
    if image := image_of(block):
        return [image]
    reading.pass_over(f"{kind} block")
    return []


def _prompt_parts(text: str) -> list[Part]:
    """Split a prompt into parts, and put back the names that Pi replaced with content: `@file` and `/skill:name`."""
    parts: list[Part] = []
    skill = ""
    typed = ""
    for part in user_parts(text, INJECTED_TAGS):
        if isinstance(part, Text):
            typed = part.text
            continue
        parts.append(part)
        named = NAMED_TAG.match(part.text) if isinstance(part, Context) else None
        if named and named["tag"] == "file":
            parts.append(attached(named["name"]))
        elif named:
            skill = named["name"]
    if skill:
        parts.append(typed_command(f"skill:{skill}", typed))
    elif typed:
        parts.append(Text(typed))
    return parts


def _blocks(content: object) -> list[dict[str, Any]]:
    """Return the content's blocks. A plain string becomes one text block."""
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    return dicts(content)


def joined_text(content: object) -> str:
    """Return the text of all the blocks in a message's content."""
    texts = [as_text(block["text"]) for block in _blocks(content) if "text" in block]
    return "\n".join(texts)


def image_of(block: dict[str, Any]) -> Image | None:
    """Return the image in a block, or None for any other block."""
    data = as_text(block.get("data"))
    if block.get("type") != "image" or not data:
        return None
    return Image(media_type=as_text(block.get("mimeType")), data=data)
