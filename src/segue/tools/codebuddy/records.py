"""Decode one line of a CodeBuddy Code conversation.

Each record has an `id` and names its `parentId`. These types carry the conversation:

    message                 a prompt or a reply's text, by its `role`; also summaries and notices
    reasoning               reasoning, in `rawContent`
    function_call           a call, with its `arguments` as a JSON string
    function_call_result    a result

One reply is split over several records, which share a `providerData.messageId`. `providerData` also has the model,
the tokens, and flags that mark text as injected.
"""

import re
from typing import Any

from msgspec import Struct
from msgspec.json import Decoder

from segue.conversation.calls import tool_call
from segue.conversation.images import from_url
from segue.conversation.model import Context, Image, Part, Reasoning, Summary, Text, ToolResult
from segue.core.coerce import as_dict, as_int, as_text, dicts
from segue.core.jsonl import loads
from segue.tools.codebuddy.content import (
    SUMMARY_OPENING,
    prompt_parts,
    read_summary,
    stored_image,
    unescape_summary_tags,
)
from segue.tools.codebuddy.store import Location
from segue.tools.prompts import typed_command, unread_document
from segue.tools.reader import Reading, spilled_output, tagged_output

RESULT_TYPES = ("function_call_result", "function_call_output")
CONTENT_TYPES = ("message", "reasoning", "function_call", *RESULT_TYPES)
REWIND = "resend-fork-notice"
BOOKKEEPING_TYPES = frozenset(
    "custom-title ai-title topic summary file-history-snapshot session-meta turn-metrics model-usage credit-usage"
    " goal-result goal-progress acp-terminal-state".split()
)
INJECTED_FLAGS = ("isMeta", "skipRun", "isCompactInternal", "isAdditionalData", "teammateMessage")
TEXT_BLOCKS = ("input_text", "output_text", "text", "refusal")
IMAGE_BLOCKS = ("input_image", "image", "image_url", "image_blob_ref")
DOCUMENT_BLOCKS = ("input_file", "file", "document")
INTERRUPTED = "Interrupted by user"
CLEARED = "[The conversation was cleared here.]"
EXPANDED_COMMAND = re.compile(
    r"<command-message>[^<]*</command-message>\s*<command-name>/?(?P<name>[^<]*)</command-name>"
    r"(?:\s*<command-args>(?P<arguments>.*?)</command-args>)?",
    re.DOTALL,
)
GOAL_NOTICE = re.compile(
    r'A session-scoped Stop hook is now active with condition: "(?P<objective>.*)"\. Briefly acknowledge', re.DOTALL
)
SPILL_NOTICE = re.compile(
    r"<persisted-output>\s[^\n]*?[/\\](?P<conversation>[\w-]+)[/\\]tool-results[/\\](?P<file>\w[\w.-]*)"
)


class Record(Struct, rename="camel", gc=False):
    """The fields that Segue reads, of any type. `__codebuddyLocal` is left out on purpose: it may hold secrets."""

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
        """Return one field of `providerData`, or None."""
        return as_dict(self.provider_data).get(key)

    def text(self) -> str:
        """Return all the text in the record's content."""
        return _text(_blocks(self.content))

    def is_reply(self) -> bool:
        """Say whether this is one of the records into which a reply is split."""
        if self.type == "function_call":
            return True
        is_from_model = self.type == "reasoning" or (self.type == "message" and self.role == "assistant")
        return is_from_model and not self.is_from_compactor() and not self.is_summary()

    def is_notice(self) -> bool:
        """Say whether this is an assistant record that no model wrote, such as an error or a command's output."""
        if self.role != "assistant":
            return False
        return bool(self.detail("skipRun")) or self.text() == INTERRUPTED

    def is_from_compactor(self) -> bool:
        """Say whether this is a prompt to, or an answer from, the agent that writes summaries."""
        return bool(self.detail("agent") == "compact")

    def is_summary(self) -> bool:
        """Say whether this is a compaction's summary."""
        if self.type != "message":
            return False
        if self.detail("isSummary") or self.detail("isCompacted"):
            return True
        # A summary without a flag is either the compactor's answer, or is stored in the user's role.
        if self.role == "assistant":
            return self.is_from_compactor() and "<summary" in self.text()
        # The prompt to the compactor may open with a summary's tag too.
        return not self.is_from_compactor() and bool(SUMMARY_OPENING.match(self.text()))


RECORDS = Decoder(Record)


def parts_of(record: Record, reading: Reading, location: Location | None = None) -> list[Part]:
    """Return what a record says. Output and images in files of their own are read only if `location` is given."""
    if record.type in RESULT_TYPES:
        return [_result(record, reading, location)]
    if record.type == "function_call":
        arguments = record.detail("arguments") if record.arguments is None else record.arguments
        return [tool_call(record.call_id, record.name, arguments)]
    if record.type == "reasoning":
        thought = _text(_blocks(record.raw_content)) or record.text()
        return [Reasoning(thought)] if thought.strip() and record.is_reply() else []
    if record.is_summary():
        return [read_summary(record.text())]
    if record.detail("isSessionSeparator"):  # the model sees nothing from before this record
        return [Summary(CLEARED)]
    if record.type != "message" or record.is_notice():
        return []

    parts: list[Part] = []
    for block in _blocks(record.content):
        kind = block.get("type")
        if kind in TEXT_BLOCKS:
            parts += _text_parts(record, block, reading.legacy)
        elif kind in IMAGE_BLOCKS:
            parts.append(_image(block, reading, location))
        elif kind in DOCUMENT_BLOCKS:
            parts.append(unread_document(as_text(block.get("mime")), reading))
        else:
            reading.pass_over(f"{kind} block")
    return parts


def _text_parts(record: Record, block: dict[str, Any], legacy: bool) -> list[Part]:
    """Read a text block as a reply, as injected text or as a prompt."""
    text = as_text(block.get("text") or block.get("refusal"))
    if not text.strip():
        return []
    if record.is_reply():
        return [Text(text)]
    if not legacy and record.detail("isMeta") and (goal := GOAL_NOTICE.match(text)):
        return [typed_command("goal", goal["objective"]), Context(text)]
    has_injected_flag = any(map(record.detail, INJECTED_FLAGS))
    if record.role != "user" or record.is_from_compactor() or has_injected_flag:
        return [tagged_output(text) or Context(text)]
    typed = as_text(as_dict(block.get("providerData")).get("content"))
    if typed.startswith("/") and typed not in text:  # a slash command, which CodeBuddy replaced with its prompt
        return [Text(typed), Context(text)]
    if not legacy and (command := EXPANDED_COMMAND.match(text)):
        return [typed_command(command["name"], command["arguments"] or ""), Context(text)]
    return prompt_parts(unescape_summary_tags(text))


def _result(record: Record, reading: Reading, location: Location | None) -> ToolResult:
    blocks = _blocks(record.output)
    output = _text(blocks)
    if output.startswith('[{"type"'):  # a result with images is a list of blocks, encoded as JSON text
        inner_blocks = dicts(loads(output))
        if any(block.get("type") in IMAGE_BLOCKS for block in inner_blocks):
            blocks = inner_blocks
            output = _text(inner_blocks)

    if location and (notice := SPILL_NOTICE.match(output)):
        # Only the end of the recorded path is used, because a record may name any path and a store may have moved.
        path = location.project / notice["conversation"] / "tool-results" / notice["file"]
        output = spilled_output(path) or output

    images = [_image(block, reading, location) for block in blocks if block.get("type") in IMAGE_BLOCKS]
    return ToolResult(
        call_id=as_text(record.call_id),
        output=output,
        is_error=_has_failed(record),
        images=tuple(images),
    )


def _has_failed(result: Record) -> bool:
    """Say whether a call failed. A failed command still has the status "completed", so its exit code is checked."""
    details = as_dict(result.detail("toolResult"))
    response = as_dict(details.get("rawResponse"))
    has_error = details.get("error") or response.get("is_error")
    return bool(result.status == "incomplete" or has_error or as_int(response.get("exitCode")))


def _image(block: dict[str, Any], reading: Reading, location: Location | None) -> Image:
    """Read an image that is a data URL, or a reference to a file under `blobs/`."""
    source = block.get("image") or block.get("image_url") or block
    reference = as_dict(source)
    if inline := from_url(reference.get("url", source)):
        return inline
    digest = as_text(reference.get("blob_id"))
    path = None
    if location and digest.isalnum():
        path = next(location.root.glob(f"blobs/{digest[:2]}/{digest}.*"), None)
    return stored_image(path, as_text(reference.get("mime")), reading)


def _blocks(content: object) -> list[dict[str, Any]]:
    """Return content as a list of blocks. It may be stored as one block, or as a bare string."""
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    return [content] if isinstance(content, dict) else dicts(content)


def _text(blocks: list[dict[str, Any]]) -> str:
    return "\n".join(block["text"] for block in blocks if isinstance(block.get("text"), str))
