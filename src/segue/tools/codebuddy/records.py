"""CodeBuddy's records, and what one says."""

import re
from typing import Any

from msgspec import Struct
from msgspec.json import Decoder

from segue.conversation.calls import tool_call
from segue.conversation.images import from_url
from segue.conversation.model import Context, Image, Part, Reasoning, Summary, Text, ToolResult
from segue.core.coerce import as_dict, as_int, as_text, dicts
from segue.core.jsonl import loads
from segue.tools.codebuddy.content import SUMMARY_OPENING, as_typed, prompt_parts, stored_image, summary
from segue.tools.codebuddy.store import Location
from segue.tools.reader import Reading, spilled_output, tagged_output

RESULTS = ("function_call_result", "function_call_output")
SAID = ("message", "reasoning", "function_call", *RESULTS)
REWIND = "resend-fork-notice"
BOOKKEEPING = frozenset(
    "custom-title ai-title topic summary file-history-snapshot session-meta turn-metrics model-usage credit-usage"
    " goal-result goal-progress acp-terminal-state".split()
)
INJECTED_FLAGS = ("isMeta", "skipRun", "isCompactInternal", "isAdditionalData", "teammateMessage")
TEXT_BLOCKS = ("input_text", "output_text", "text", "refusal")
IMAGE_BLOCKS = ("input_image", "image", "image_url", "image_blob_ref")
INTERRUPTED = "Interrupted by user"
CLEARED = "[The conversation was cleared here.]"
SPILLED = re.compile(r"<persisted-output>\s[^\n]*?[/\\]([\w-]+)[/\\]tool-results[/\\](\w[\w.-]*)")


class Record(Struct, rename="camel", gc=False):
    """Only the fields that are read, and of any type. `__codebuddyLocal` may hold secrets, and is not among them."""

    type: Any = None
    id: Any = None
    parent_id: Any = None
    logical_parent_id: Any = None
    session_id: Any = None
    timestamp: Any = None
    cwd: Any = None
    role: Any = None
    status: Any = None
    content: Any = None
    raw_content: Any = None
    call_id: Any = None
    name: Any = None
    arguments: Any = None
    output: Any = None
    message: Any = None
    provider_data: Any = None
    custom_title: Any = None
    ai_title: Any = None
    topic: Any = None

    def detail(self, key: str) -> Any:
        return as_dict(self.provider_data).get(key)

    def text(self) -> str:
        return _text(_blocks(self.content))

    def is_reply(self) -> bool:
        """Whether it is one of the records into which a reply is split."""
        is_said = self.type == "reasoning" or (self.type == "message" and self.role == "assistant")
        return self.type == "function_call" or (is_said and self.detail("agent") != "compact" and not self.is_summary())

    def is_notice(self) -> bool:
        """An assistant record that no model wrote: an error, or a command's output."""
        return self.role == "assistant" and (bool(self.detail("skipRun")) or self.text() == INTERRUPTED)

    def is_summary(self) -> bool:
        if self.type != "message":
            return False
        if self.detail("isSummary") or self.detail("isCompacted"):
            return True
        # Unflagged, it is the compacting agent's answer, or stands in the user's name. That agent's prompt is neither.
        is_compacting = self.detail("agent") == "compact"
        if self.role == "assistant":
            return is_compacting and "<summary" in self.text()
        return not is_compacting and bool(SUMMARY_OPENING.match(self.text()))


RECORDS = Decoder(Record)


def parts_of(record: Record, reading: Reading, location: Location | None = None) -> list[Part]:
    """Spilled output and stored images are read only if there is a `location`."""
    if record.type in RESULTS:
        return [_result(record, reading, location)]
    if record.type == "function_call":
        arguments = record.detail("arguments") if record.arguments is None else record.arguments
        return [tool_call(record.call_id, record.name, arguments)]
    if record.type == "reasoning":
        thought = _text(_blocks(record.raw_content)) or record.text()
        return [Reasoning(thought)] if thought.strip() and record.is_reply() else []
    if record.is_summary():
        return [summary(record.text())]
    if record.detail("isSessionSeparator"):  # the model sees nothing from before it
        return [Summary(CLEARED)]
    if record.type != "message" or record.is_notice():
        return []
    parts: list[Part] = []
    for block in _blocks(record.content):
        if block.get("type") in TEXT_BLOCKS:
            parts += _said(record, block)
        elif block.get("type") in IMAGE_BLOCKS:
            parts.append(_image(block, reading, location))
        else:
            reading.pass_over(f"{block.get('type')} block")
    return parts


def _said(record: Record, block: dict[str, Any]) -> list[Part]:
    text = as_text(block.get("text") or block.get("refusal"))
    if not text.strip():
        return []
    if record.is_reply():
        return [Text(text)]
    if record.role != "user" or record.detail("agent") == "compact" or any(map(record.detail, INJECTED_FLAGS)):
        return [tagged_output(text) or Context(text)]
    typed = as_text(as_dict(block.get("providerData")).get("content"))
    if typed.startswith("/") and typed not in text:  # a command, which the tool has replaced with its prompt
        return [Text(typed), Context(text)]
    return prompt_parts(as_typed(text))


def _result(record: Record, reading: Reading, location: Location | None) -> ToolResult:
    blocks = _blocks(record.output)
    output = _text(blocks)
    if output.startswith('[{"type"'):  # a result with images is a list of blocks, in JSON
        inner = dicts(loads(output))
        if any(block.get("type") in IMAGE_BLOCKS for block in inner):
            blocks, output = inner, _text(inner)
    # The recorded path is not followed: a file may name any path, and a store may have moved.
    if location and (spilled := SPILLED.match(output)):
        output = spilled_output(location.project / spilled[1] / "tool-results" / spilled[2]) or output
    shown = as_dict(record.detail("toolResult"))
    raw = as_dict(shown.get("rawResponse"))
    failed = record.status == "incomplete" or shown.get("error") or raw.get("is_error") or as_int(raw.get("exitCode"))
    images = tuple(_image(block, reading, location) for block in blocks if block.get("type") in IMAGE_BLOCKS)
    return ToolResult(as_text(record.call_id), output, bool(failed), images)


def _image(block: dict[str, Any], reading: Reading, location: Location | None) -> Image:
    given = block.get("image") or block.get("image_url") or block
    reference = as_dict(given)
    if inline := from_url(reference.get("url", given)):
        return inline
    digest = as_text(reference.get("blob_id"))
    blobs = location.root.glob(f"blobs/{digest[:2]}/{digest}.*") if location and digest.isalnum() else ()
    return stored_image(next(iter(blobs), None), as_text(reference.get("mime")), reading)


def _blocks(content: object) -> list[dict[str, Any]]:
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    return [content] if isinstance(content, dict) else dicts(content)


def _text(blocks: list[dict[str, Any]]) -> str:
    return "\n".join(block["text"] for block in blocks if isinstance(block.get("text"), str))
