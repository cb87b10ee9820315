"""Read the JSON messages that Cursor sends to its model.

A record is `{"role": ..., "content": [blocks]}`, where the role is "system", "user", "assistant" or "tool". A block
is "text", "reasoning", "image", "tool-call" or "tool-result". Exported transcripts hold the same records, but with
the content inside a `message` field, and with other names such as "tool_use".
"""

import base64
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import count
from typing import Any

from segue.conversation import marks
from segue.conversation.calls import tool_call
from segue.conversation.images import from_url
from segue.conversation.model import Context, Image, Message, Part, Reasoning, Summary, Text, ToolCall, ToolResult
from segue.conversation.overview import Ending
from segue.core.coerce import as_dict, as_text, dicts
from segue.tools.reader import Reading, user_parts

Record = dict[str, Any]

INJECTED_TAGS = frozenset(
    "user_info timestamp rules project_layout git_status agent_skills agent_transcripts attached_files image_files"
    " open_and_recently_viewed_files additional_data external_links cursor_commands manually_attached_skills"
    " mcp_file_system mcp_instructions system_reminder system_notification".split()
)
QUERY_OPENING = re.compile(r"(?:^|(?<=>))<user_query>\n?", re.MULTILINE)
QUERY_CLOSING = "</user_query>"
TIMESTAMP = re.compile(
    r"<timestamp>\w+, (?P<local>[^<(]+) \(UTC(?:(?P<sign>[+-])(?P<hours>\d\d?)(?::(?P<minutes>\d\d))?)?\)"
)
SUMMARY_PREFIX = "[Previous conversation summary]:"
REDACTED = "[REDACTED]"  # stands for hidden reasoning, alone or on the last line of a reply
USAGE_LIMIT = re.compile(r"usage limit|rate limit", re.IGNORECASE)
END_OF_TURN_TYPES = ("turn_ended", "error")  # only transcripts have these records
NO_MODEL = ("", "default")  # "default" is the model picker's "Auto"


def messages_of(records: Iterable[Record], reading: Reading) -> Iterator[Message]:
    """Yield the message in each record. System prompts are left out, and unknown records are counted."""
    spare_ids = (f"call_{number}" for number in count(1))  # a transcript's calls have no ids
    for record in records:
        role = record.get("role")
        blocks = _blocks(record)
        parts: list[Part] = []
        if role == "assistant":
            for block in blocks:
                parts += _reply_parts(block, spare_ids, reading)
            if parts:
                yield Message(role="assistant", parts=parts, model=_model(record, blocks))
        elif role in ("user", "tool"):
            for block in blocks:
                parts += _sent_parts(block, record, reading)
            if parts:
                yield Message(role="user", parts=parts, at=_prompt_time(parts))
        elif role != "system" and record.get("type") not in END_OF_TURN_TYPES:
            reading.pass_over(role or record.get("type"))


def prompt_parts(text: str) -> list[Part]:
    """Split a prompt into what the person typed, which is inside `<user_query>`, and what was injected around it."""
    opening = QUERY_OPENING.search(text)
    if opening and QUERY_CLOSING in text:
        typed, closing, after = text[opening.end() :].rpartition(QUERY_CLOSING)
        if closing:
            parts: list[Context | Text] = [
                Context(text[: opening.start()].strip()),
                Text(typed.removesuffix("\n")),
                Context(after.strip()),
            ]
            return [part for part in parts if part.text.strip()]
    if text.startswith("<user_info>"):
        # This is the preamble. Its tags change with every release, so all of them count as injected.
        every_tag = frozenset(re.findall(r"<([\w-]+)[ >]", text))
        return user_parts(text, every_tag)
    return user_parts(text, INJECTED_TAGS)


def ending_of(newest_first: Iterable[Message]) -> Ending | None:
    """Say how a chat ended, from its last message that is more than injected text or a summary."""
    for message in newest_first:
        if any(isinstance(part, Text | Image | Reasoning | ToolCall | ToolResult) for part in message.parts):
            is_final_answer = message.role == "assistant" and isinstance(message.parts[-1], Text)
            return Ending("finished" if is_final_answer else "interrupted")
    return None


def ending_for_error(error: object) -> Ending:
    """Say how a chat ended if it stopped with this error."""
    hit_limit = USAGE_LIMIT.search(str(error))
    return Ending("usage_limit" if hit_limit else "interrupted")


def as_output(value: object) -> str:
    """Return a stored result as text. Anything but a string is shown as JSON."""
    if value is None:
        return ""
    if isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False)


def _blocks(record: Record) -> list[Record]:
    message = as_dict(record.get("message")) or record
    content = message.get("content")
    return [{"type": "text", "text": content}] if isinstance(content, str) else dicts(content)


def _cursor_options(record_or_block: Record) -> Record:
    options = as_dict(record_or_block.get("providerOptions"))
    return as_dict(options.get("cursor"))


def _model(record: Record, blocks: list[Record]) -> str | None:
    for holder in (record, *blocks):
        if name := as_text(_cursor_options(holder).get("modelName")):
            return name
    return None


def _reply_parts(block: Record, spare_ids: Iterator[str], reading: Reading) -> Iterator[Part]:
    kind = block.get("type")
    if kind in ("tool-call", "tool_use"):
        call_id = as_text(block.get("toolCallId") or block.get("id")) or next(spare_ids)
        name = block.get("toolName") or block.get("name")
        arguments = block.get("args", block.get("input"))
        yield tool_call(call_id, name, arguments)
    elif kind in ("text", "reasoning", "thinking"):
        text = _without_redaction(as_text(block.get("text") or block.get("thinking")))
        if text.strip():
            yield Text(text) if kind == "text" else Reasoning(text)
    elif kind != "redacted-reasoning":
        reading.pass_over(kind)


def _without_redaction(text: str) -> str:
    earlier_lines, _, last_line = text.rstrip().rpartition("\n")
    return earlier_lines.rstrip() if last_line == REDACTED else text


def _sent_parts(block: Record, record: Record, reading: Reading) -> Iterator[Part]:
    """Read a block in the user's role or a tool's."""
    kind = block.get("type")
    text = as_text(block.get("text"))
    if kind in ("tool-result", "tool_result"):
        yield _result(block, record)
    elif kind == "image":
        yield _image(block) or Text(marks.NO_IMAGE)
    elif kind != "text":
        reading.pass_over(kind)
    elif _cursor_options(record).get("isSummary") or text.startswith(SUMMARY_PREFIX):
        yield Summary(text.removeprefix(SUMMARY_PREFIX).strip())
    else:
        yield from prompt_parts(text)


def _result(block: Record, record: Record) -> ToolResult:
    inner_blocks = dicts(block.get("experimental_content") or block.get("content"))
    texts = [as_text(inner.get("text")) for inner in inner_blocks]
    images = [_image(inner) for inner in inner_blocks if inner.get("type") == "image"]
    outcome = as_dict(_cursor_options(record).get("highLevelToolCallResult"))
    error_flags = (block.get("isError"), block.get("is_error"), outcome.get("isError"))
    return ToolResult(
        call_id=as_text(block.get("toolCallId") or block.get("tool_use_id")),
        output=as_output(block.get("result")) or "\n".join(filter(None, texts)) or as_text(block.get("content")),
        is_error=True in error_flags,
        images=tuple(filter(None, images)),
    )


def _image(block: Record) -> Image | None:
    """Read an image whose data is a URL, base64, or an object with the bytes in hex."""
    data = block.get("image") or block.get("data")
    if isinstance(data, dict):
        with suppress(ValueError):
            raw = bytes.fromhex(as_text(data.get("hex")))
            data = base64.b64encode(raw).decode()
    if isinstance(data, str) and data and ":" not in data:  # base64 has no colon, and a URL has
        media_type = as_text(block.get("mimeType") or block.get("mediaType")) or "image/png"
        return Image(media_type=media_type, data=data)
    return from_url(data)


def _prompt_time(parts: list[Part]) -> datetime | None:
    """Read a prompt's time from `<timestamp>Sunday, Nov 1, 2026, 1:42 PM (UTC+5:30)</timestamp>`, if it has that."""
    injected = "".join(part.text for part in parts if isinstance(part, Context))
    stamp = TIMESTAMP.search(injected)
    if not stamp:
        return None
    offset = timedelta(hours=int(stamp["hours"] or 0), minutes=int(stamp["minutes"] or 0))
    if stamp["sign"] == "-":
        offset = -offset
    try:
        local = datetime.strptime(stamp["local"], "%b %d, %Y, %I:%M %p")
        return local.replace(tzinfo=UTC) - offset
    except (ValueError, OverflowError):
        return None
