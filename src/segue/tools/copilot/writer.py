"""Write a copy as a Copilot CLI conversation: a folder with `events.jsonl` and `workspace.yaml`.

Copilot also has a database of conversations. That is only an index, so it is left alone.
"""

import difflib
import os
import shutil
import uuid
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from segue.conversation.calls import Edit, Write, actions
from segue.conversation.dialect import Dialect, Form
from segue.conversation.marks import is_from_segue
from segue.conversation.model import Image, Message, Text, ToolCall, ToolResult
from segue.conversation.prepare import Limits
from segue.core.files import write_new_folder
from segue.core.jsonl import encode_lines
from segue.core.times import iso
from segue.tools.copilot.details import encode_details
from segue.tools.copilot.store import CONVERSATIONS, DETAILS_FILE, EVENTS_FILE
from segue.tools.store import Ref
from segue.tools.writer import Draft, Writer, plain_output


class CopilotWriter(Writer):
    """Adds copies to Copilot CLI's store, and removes them."""

    limits = Limits(
        window=64_000,  # GPT-4.1's prompt limit in Copilot. Past the limit, Copilot may silently drop every reply
        dialect=Dialect(
            shell=Form("bash", ("command",)),
            read=Form("view", ("path",)),
            write=Form("create", ("path", "file_text")),
            edit=Form("edit", ("path", "old_str", "new_str")),
        ),
    )

    def stated_window(self) -> int | None:
        """Return the prompt limit that the user has set for a provider of their own."""
        limit = os.environ.get("COPILOT_PROVIDER_MAX_PROMPT_TOKENS", "")
        return int(limit) if limit.isdecimal() else None

    def write(self, draft: Draft) -> list[str]:
        """Write both files in a temporary folder and move it into place, so that they appear together."""
        started_at, _ = next(draft.timed())
        details: dict[str, str | bool] = {
            "id": draft.id,
            "cwd": draft.workspace,
            "name": draft.title,
            "user_named": True,
            "created_at": iso(started_at),
            "updated_at": iso(datetime.now(UTC)),
        }
        files = {EVENTS_FILE: encode_lines(_events(draft, started_at)), DETAILS_FILE: encode_details(details)}
        write_new_folder(self.store.root / CONVERSATIONS / draft.id, files, self.store.root / f".{draft.id}.draft")
        return []

    def delete(self, ref: Ref) -> None:
        """Remove the conversation's folder."""
        shutil.rmtree(self.store.root / CONVERSATIONS / ref.id)


def _events(draft: Draft, started_at: datetime) -> Iterator[dict[str, Any]]:
    """Yield the log's events. Copilot refuses the whole file if any event's id is not a UUID."""
    parent_id = str(uuid.uuid4())
    yield {
        "type": "session.start",
        "data": {
            "sessionId": draft.id,
            "version": 1,
            "producer": "segue",
            "copilotVersion": "0.0.0",
            "startTime": iso(started_at),
            "context": {"cwd": draft.workspace},
        },
        "id": parent_id,
        "parentId": None,
        "timestamp": iso(started_at),
    }
    calls = draft.calls()
    for at, message in draft.timed():
        for kind, data in _message_events(message, calls):
            event_id = str(uuid.uuid4())
            yield {"type": kind, "data": data, "parentId": parent_id, "id": event_id, "timestamp": iso(at)}
            parent_id = event_id


def _message_events(message: Message, calls: dict[str, ToolCall]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield the type and data of each event that a message becomes."""
    text = "\n\n".join(part.text for part in message.parts if isinstance(part, Text))
    results = [part for part in message.parts if isinstance(part, ToolResult)]
    if message.role == "assistant":
        requests = [_request(part) for part in message.parts if isinstance(part, ToolCall)]
        # Copilot refuses the whole file if any reply has no `messageId`.
        yield "assistant.message", {"messageId": str(uuid.uuid4()), "content": text, "toolRequests": requests}
    elif results:
        for result in results:
            yield "tool.execution_complete", _result_data(calls[result.call_id], result)
    elif is_from_segue(message):
        yield "user.message", {"content": text, "source": "system"}  # sent to the model, but not drawn
    else:
        attachments = [_attachment(part) for part in message.parts if isinstance(part, Image)]
        yield "user.message", {"content": text, "attachments": attachments}


def _request(call: ToolCall) -> dict[str, Any]:
    return {"toolCallId": call.id, "name": call.name, "arguments": call.input}


def _attachment(image: Image) -> dict[str, str]:
    return {"type": "blob", "mimeType": image.media_type, "data": image.data}


def _result_data(call: ToolCall, result: ToolResult) -> dict[str, Any]:
    if result.is_error:
        return {"toolCallId": result.call_id, "success": False, "error": {"message": result.output}}
    # With a user's own provider, Copilot silently drops a result's images. `plain_output` puts a note in their place.
    body = {"content": plain_output(result)}
    match actions(call):
        case [Edit(path, old, new)]:
            body["detailedContent"] = _diff(path, old, new)
        case [Write(path, content)]:
            body["detailedContent"] = _diff(path, "", content)
    return {"toolCallId": result.call_id, "success": True, "result": body}


def _diff(path: str, old: str, new: str) -> str:
    """Return a change in git's diff format, which is all that the screen draws it from."""
    relative_path = path.lstrip("/")
    old_name = f"a/{relative_path}"
    new_name = f"b/{relative_path}"
    lines = difflib.unified_diff(old.splitlines(), new.splitlines(), old_name, new_name, lineterm="")
    return "\n".join(["", f"diff --git {old_name} {new_name}", *lines, ""])


WRITER = CopilotWriter
