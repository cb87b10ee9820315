"""Turn one of Cline's messages into parts.

A message has a `role`, a time in `ts`, and `content`: text, or blocks of the types `text`, `thinking`, `image`, `file`,
`tool_use` and `tool_result`. A prompt is wrapped in `<user_input mode="...">`. The message's `metadata` says whether
Cline injected it, and whether it is only an error for the screen.
"""

import json
import re
from typing import Any

from segue.conversation.model import Context, Image, Part, Reasoning, Summary, Text, ToolResult
from segue.core.coerce import as_dict, as_text, dicts
from segue.core.jsonl import loads
from segue.tools.cline.calls import EDITOR, split_call
from segue.tools.prompts import attached, unread_document
from segue.tools.reader import Reading, user_parts

FINAL_ANSWER = "submit_and_exit"  # the call that ends a headless run
WRAPPER = re.compile(r"\s*<(?P<tag>user_input|user_command)\b(?P<fields>[^>]*)>(?P<text>.*)</(?P=tag)>\s*", re.DOTALL)
MODE = re.compile(r'\bmode="(\w+)"')
COMMAND_NAME = re.compile(r'\bslash="([^"]+)"')
INJECTED_TAGS = frozenset({"mode_notice", "hook_context", "environment_details"})
NOTICE_OPENINGS = ("[SYSTEM]", "[TASK RESUMPTION]")


class Content:
    """Reads the messages of one conversation, in their order."""

    def __init__(self, reading: Reading) -> None:
        self.plan_mode: bool | None = None
        self._reading = reading
        self._call_ids: dict[str, list[str]] = {}  # for each stored call, the ids of the calls that it became

    def parts(self, message: dict[str, Any]) -> list[Part]:
        """Return the parts of the next message."""
        metadata = as_dict(message.get("metadata"))
        if metadata.get("displayOnly"):
            return []
        if metadata.get("kind") == "compaction_summary":
            return [Summary(as_text(metadata.get("summary")) or text_of(message))]

        is_injected = metadata.get("displayRole") == "system" or metadata.get("userRunSpan") == 0
        parts: list[Part] = []
        for block in blocks_of(message):
            text = as_text(block.get("text"))
            if block.get("type") != "text":
                parts += self._other_parts(block)
            elif not text.strip():
                continue
            elif message.get("role") == "assistant":
                parts.append(Text(text))
            elif is_injected or text.startswith(NOTICE_OPENINGS):
                parts.append(Context(text))
            else:
                parts += self._prompt_parts(text)
        return parts

    def _prompt_parts(self, text: str) -> list[Part]:
        wrapper = WRAPPER.fullmatch(text)
        if not wrapper:
            return user_parts(text, INJECTED_TAGS)
        if mode := MODE.search(wrapper["fields"]):
            self.plan_mode = mode[1] == "plan"
        if command := COMMAND_NAME.search(wrapper["fields"]):
            return [Text(f"/{command[1]} {wrapper['text']}")]
        return user_parts(wrapper["text"], INJECTED_TAGS)

    def _other_parts(self, block: dict[str, Any]) -> list[Part]:
        kind = block.get("type")
        if kind == "thinking":
            thinking = as_text(block.get("thinking"))
            return [Reasoning(thinking)] if thinking else []
        if kind == "image":
            return [_image(block)]
        if kind == "file":
            return [attached(as_text(block.get("path")))]
        if kind == "media":
            return [unread_document(as_text(as_dict(block.get("media")).get("mediaType")), self._reading)]
        if kind == "tool_use":
            return self._calls(block)
        if kind == "tool_result":
            return self._results(block)
        if kind != "redacted_thinking":
            self._reading.pass_over(kind)
        return []

    def _calls(self, block: dict[str, Any]) -> list[Part]:
        call_id = as_text(block.get("id"))
        answer = as_text(as_dict(block.get("input")).get("summary"))
        if block.get("name") == FINAL_ANSWER and answer:
            self._call_ids[call_id] = []
            return [Text(answer)]
        calls = split_call(call_id, block.get("name"), block.get("input"))
        self._call_ids[call_id] = [call.id for call in calls]
        return [*calls]

    def _results(self, block: dict[str, Any]) -> list[Part]:
        """Return a result for each call that the stored call became. If the call failed as a whole, they are alike."""
        stored_id = as_text(block.get("tool_use_id"))
        call_ids = self._call_ids.get(stored_id, [stored_id])
        content = _result_content(block)
        outcomes = [item for item in dicts(content) if _is_outcome(item)]
        contents = outcomes if len(outcomes) == len(call_ids) > 1 else [content] * len(call_ids)
        is_error = bool(block.get("is_error"))
        return [_result(call_id, each, is_error) for call_id, each in zip(call_ids, contents, strict=True)]


def blocks_of(message: dict[str, Any]) -> list[dict[str, Any]]:
    """Return a message's content as blocks."""
    content = message.get("content")
    return [{"type": "text", "text": content}] if isinstance(content, str) else dicts(content)


def text_of(message: dict[str, Any]) -> str:
    """Return all the text in a message."""
    return "\n".join(as_text(block.get("text")) for block in blocks_of(message))


def _is_outcome(item: dict[str, Any]) -> bool:
    """Say whether this is the outcome of one command, file or search: `query`, `result`, `success` and `error`."""
    return "query" in item and "success" in item


def _result_content(block: dict[str, Any]) -> object:
    """Return what a result holds. The editor's outcome is stored as JSON text, and says whether the edit failed."""
    content = block.get("content")
    if block.get("name") != EDITOR or not isinstance(content, str):
        return content
    decoded = as_dict(loads(content))
    return decoded if _is_outcome(decoded) else content


def _result(call_id: str, content: object, is_error: bool) -> ToolResult:
    items = content if isinstance(content, list) else [content]
    has_failed = any(as_dict(item).get("success") is False for item in items)
    parts = _output_parts(content)
    return ToolResult(
        call_id=call_id,
        output="\n".join(part.text for part in parts if isinstance(part, Text)),
        is_error=is_error or has_failed,
        images=tuple(part for part in parts if isinstance(part, Image)),
    )


def _output_parts(content: object) -> list[Text | Image]:
    if not content:
        return []
    if isinstance(content, str):
        return [Text(content)]
    if isinstance(content, list):
        return [part for item in content for part in _output_parts(item)]
    fields = as_dict(content)
    if _is_outcome(fields):
        return _output_parts(fields.get("result") or fields.get("error"))
    if fields.get("type") == "text":
        return _output_parts(fields.get("text"))
    if fields.get("type") == "image":
        return [_image(fields)]
    return [Text(json.dumps(content, ensure_ascii=False))]


def _image(block: dict[str, Any]) -> Image:
    return Image(media_type=as_text(block.get("mediaType")), data=as_text(block.get("data")))
