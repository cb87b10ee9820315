"""Write a copy as a CodeBuddy Code conversation: one chain of records, followed by its title."""

import json
import re
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from segue.conversation.dialect import Dialect, Form
from segue.conversation.images import to_url
from segue.conversation.model import Image, Message, Text, ToolCall, ToolResult
from segue.conversation.prepare import Limits
from segue.core.files import write_new
from segue.core.jsonl import encode_lines
from segue.core.times import milliseconds
from segue.tools.codebuddy.content import escape_summary_tags
from segue.tools.codebuddy.store import location_of
from segue.tools.store import Ref
from segue.tools.writer import Draft, Writer, base_36

MAX_FOLDER_NAME_BYTES = 255
SHORTENED_NAME_BYTES = 180


class CodeBuddyWriter(Writer):
    """Adds copies to CodeBuddy Code's store, and removes them."""

    limits = Limits(
        window=128_000,  # CodeBuddy offers models from many makers, and few have a smaller window
        dialect=Dialect(
            shell=Form("Bash", ("command",)),
            read=Form("Read", ("file_path",)),
            write=Form("Write", ("file_path", "content")),
            edit=Form("Edit", ("file_path", "old_string", "new_string")),
        ),
    )

    def path(self, draft: Draft) -> Path:
        """Return where a copy's file belongs."""
        return self.store.root / "projects" / project_folder(draft.workspace) / f"{draft.id}.jsonl"

    def write(self, draft: Draft) -> list[str]:
        """Write the conversation in its workspace's folder."""
        write_new(self.path(draft), encode_lines(_records(draft)))
        return []

    def delete(self, ref: Ref) -> None:
        """Remove a conversation and its side files. Stored images stay, because conversations share them."""
        path = Path(ref.path)
        path.unlink()
        path.with_suffix(".meta.json").unlink(missing_ok=True)
        shutil.rmtree(path.with_suffix(""), ignore_errors=True)
        shutil.rmtree(location_of(ref).root / "file-history" / ref.id, ignore_errors=True)


def project_folder(workspace: str) -> str:
    """Return CodeBuddy's folder name for a workspace. A long name is measured, cut and hashed as UTF-8 bytes."""
    name = re.sub(r"[/\\:-]+", "-", workspace).strip("-")
    encoded = name.encode(errors="surrogateescape")
    if len(encoded) <= MAX_FOLDER_NAME_BYTES:
        return name
    shortened = encoded[:SHORTENED_NAME_BYTES].decode(errors="ignore")
    return f"{shortened}-{base_36(_djb2(encoded))}"


def _djb2(data: bytes) -> int:
    """Return the 32-bit djb2 hash, in its XOR variant."""
    number = 5381
    for byte in data:
        number = ((number * 33) ^ byte) % 2**32
    return number


def _records(draft: Draft) -> Iterator[dict[str, Any]]:
    """Yield one unbroken chain. CodeBuddy sends the model nothing from before a record that has no parent."""
    calls = draft.calls()
    common = {"sessionId": draft.id, "cwd": draft.workspace}
    link: dict[str, str] = {}
    for at, message in draft.timed():
        for body in _bodies(message, calls):
            record_id = str(uuid.uuid4())
            yield {"id": record_id, **link, "timestamp": milliseconds(at), **body, **common}
            link = {"parentId": record_id}
    yield {"type": "custom-title", "customTitle": draft.title, **common}


def _bodies(message: Message, calls: dict[str, ToolCall]) -> Iterator[dict[str, Any]]:
    """Encode a message as one record for its text and images, and one for each call or result."""
    is_reply = message.role == "assistant"
    reply_id = {"providerData": {"messageId": uuid.uuid4().hex}} if is_reply else {}
    content = [_block(part, is_reply) for part in message.parts if isinstance(part, Text | Image)]
    if content:
        status = {"status": "completed"} if is_reply else {}
        yield {"type": "message", "role": message.role, "content": content, **status, **reply_id}
    for part in message.parts:
        if isinstance(part, ToolCall):
            yield _call(part) | reply_id
        elif isinstance(part, ToolResult):
            yield _result(calls[part.call_id], part)


def _block(part: Text | Image, is_reply: bool) -> dict[str, str]:
    if isinstance(part, Image):
        return {"type": "input_image", "image": to_url(part)}
    if is_reply:
        return {"type": "output_text", "text": part.text}
    return {"type": "input_text", "text": escape_summary_tags(part.text)}


def _call(call: ToolCall) -> dict[str, Any]:
    return {
        "type": "function_call",
        "callId": call.id,
        "name": call.name,
        # CodeBuddy silently drops a call whose arguments are not a string, and drops its result too.
        "arguments": json.dumps(call.input, ensure_ascii=False),
    }


def _result(call: ToolCall, result: ToolResult) -> dict[str, Any]:
    on_screen = {"content": result.output, "renderer": {"type": "text"}}
    return {
        "type": "function_call_result",
        "callId": call.id,
        "name": call.name,
        "status": "incomplete" if result.is_error else "completed",
        "output": {"type": "text", "text": _output_text(result)},
        "providerData": {"toolResult": on_screen},
    }


def _output_text(result: ToolResult) -> str:
    """Return a result's output. With images, that is a list of blocks encoded as JSON text."""
    if not result.images:
        return result.output
    blocks: list[object] = []
    if result.output:
        blocks.append({"type": "text", "text": result.output})
    for image in result.images:
        blocks.append({"type": "image_url", "image_url": {"url": to_url(image)}})
    return json.dumps(blocks, ensure_ascii=False, separators=(",", ":"))


WRITER = CodeBuddyWriter
