"""The JSON messages that the model is prompted with. Exported transcripts hold a flattened form of the same."""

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

INJECTED = frozenset(
    "user_info timestamp rules project_layout git_status agent_skills agent_transcripts attached_files image_files"
    " open_and_recently_viewed_files additional_data external_links cursor_commands manually_attached_skills"
    " mcp_file_system mcp_instructions system_reminder system_notification".split()
)
QUERY = re.compile(r"(?:^|(?<=>))<user_query>\n?", re.MULTILINE)
TIMESTAMP = re.compile(r"<timestamp>\w+, ([^<(]+) \(UTC(?:([+-])(\d\d?)(?::(\d\d))?)?\)")
SUMMARY = "[Previous conversation summary]:"
REDACTED = "[REDACTED]"  # stands for hidden reasoning, alone or after the reply
USAGE_LIMIT = re.compile(r"usage limit|rate limit", re.IGNORECASE)


def messages_of(records: Iterable[Record], reading: Reading) -> Iterator[Message]:
    spare_ids = (f"call_{number}" for number in count(1))  # a transcript's calls have none
    for record in records:
        role, blocks = record.get("role"), _blocks(record)
        if role == "assistant":
            if parts := [part for block in blocks for part in _said(block, spare_ids, reading)]:
                models = (as_text(_options(each).get("modelName")) for each in (record, *blocks))
                yield Message("assistant", parts, model=next(filter(None, models), None))
        elif role in ("user", "tool"):
            if parts := [part for block in blocks for part in _heard(block, record, reading)]:
                yield Message("user", parts, _time(parts))
        elif role != "system" and record.get("type") not in ("turn_ended", "error"):
            reading.pass_over(role or record.get("type"))


def prompt_parts(text: str) -> list[Part]:
    """What the person typed is in `<user_query>`, and all around it was injected."""
    if (opening := QUERY.search(text)) and (close := text.rfind("</user_query>")) >= opening.end():
        before, after = text[: opening.start()], text[close + len("</user_query>") :]
        query = text[opening.end() : close].removesuffix("\n")
        parts: list[Context | Text] = [Context(before.strip()), Text(query), Context(after.strip())]
        return [part for part in parts if part.text.strip()]
    is_preamble = text.startswith("<user_info>")  # its further blocks change with every release
    return user_parts(text, frozenset(re.findall(r"<([\w-]+)[ >]", text)) if is_preamble else INJECTED)


def ending_of(newest_first: Iterable[Message]) -> Ending | None:
    for message in newest_first:
        if any(isinstance(part, Text | Image | Reasoning | ToolCall | ToolResult) for part in message.parts):
            is_done = message.role == "assistant" and isinstance(message.parts[-1], Text)
            return Ending("finished" if is_done else "interrupted")
    return None


def failure(error: object) -> Ending:
    return Ending("usage_limit" if USAGE_LIMIT.search(str(error)) else "interrupted")


def as_output(value: object) -> str:
    return "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _blocks(record: Record) -> list[Record]:
    content = (as_dict(record.get("message")) or record).get("content")
    return [{"type": "text", "text": content}] if isinstance(content, str) else dicts(content)


def _options(holder: Record) -> Record:
    return as_dict(as_dict(holder.get("providerOptions")).get("cursor"))


def _said(block: Record, spare_ids: Iterator[str], reading: Reading) -> Iterator[Part]:
    kind, text = block.get("type"), as_text(block.get("text") or block.get("thinking"))
    if kind in ("tool-call", "tool_use"):
        call_id = as_text(block.get("toolCallId") or block.get("id")) or next(spare_ids)
        yield tool_call(call_id, block.get("toolName") or block.get("name"), block.get("args", block.get("input")))
    elif kind in ("text", "reasoning", "thinking"):
        if text.rstrip().rpartition("\n")[2] == REDACTED:
            text = text.rstrip().removesuffix(REDACTED).rstrip()
        if text.strip():
            yield Text(text) if kind == "text" else Reasoning(text)
    elif kind != "redacted-reasoning":
        reading.pass_over(kind)


def _heard(block: Record, record: Record, reading: Reading) -> Iterator[Part]:
    kind, text = block.get("type"), as_text(block.get("text"))
    if kind in ("tool-result", "tool_result"):
        yield _result(block, as_dict(_options(record).get("highLevelToolCallResult")))
    elif kind == "image":
        yield _image(block) or Text(marks.NO_IMAGE)
    elif kind != "text":
        reading.pass_over(kind)
    elif _options(record).get("isSummary") or text.startswith(SUMMARY):
        yield Summary(text.removeprefix(SUMMARY).strip())
    else:
        yield from prompt_parts(text)


def _result(block: Record, outcome: Record) -> ToolResult:
    content = dicts(block.get("experimental_content") or block.get("content"))
    texts = "\n".join(filter(None, (as_text(each.get("text")) for each in content)))
    return ToolResult(
        as_text(block.get("toolCallId") or block.get("tool_use_id")),
        as_output(block.get("result")) or texts or as_text(block.get("content")),
        is_error=True in (block.get("isError"), block.get("is_error"), outcome.get("isError")),
        images=tuple(filter(None, (_image(each) for each in content if each.get("type") == "image"))),
    )


def _image(block: Record) -> Image | None:
    """Its data is a URL, base64, or a byte array in hex."""
    data = block.get("image") or block.get("data")
    if isinstance(data, dict):
        with suppress(ValueError):
            data = base64.b64encode(bytes.fromhex(as_text(data.get("hex")))).decode()
    if not data or not isinstance(data, str) or ":" in data:
        return from_url(data)
    return Image(as_text(block.get("mimeType") or block.get("mediaType")) or "image/png", data)


def _time(parts: list[Part]) -> datetime | None:
    """Only a prompt has one, as in `<timestamp>Sunday, Nov 1, 2026, 1:42 PM (UTC+5:30)</timestamp>`."""
    if found := TIMESTAMP.search("".join(part.text for part in parts if isinstance(part, Context))):
        offset = timedelta(hours=int(found[3] or 0), minutes=int(found[4] or 0))
        with suppress(ValueError, OverflowError):
            local = datetime.strptime(found[1], "%b %d, %Y, %I:%M %p").replace(tzinfo=UTC)
            return local + offset if found[2] == "-" else local - offset
    return None
