"""Write a copy as a Kimi Code conversation: a folder with `state.json` and the main agent's log.

Kimi Code's indexes are left alone, because it rebuilds them when a workspace's folder changes.
"""

import hashlib
import json
import re
import shutil
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from segue.conversation.dialect import Dialect, Form
from segue.conversation.images import to_url
from segue.conversation.marks import is_from_segue
from segue.conversation.model import Image, Message, Part, Text, ToolCall, ToolResult
from segue.conversation.prepare import Limits
from segue.conversation.todos import COMPLETED, Todo, todo_objects
from segue.core.coerce import as_int, as_text
from segue.core.files import write_new_folder
from segue.core.jsonl import encode_lines
from segue.core.times import milliseconds
from segue.tools.kimi.store import CONVERSATIONS, LOG_FILE, MAIN_AGENT, STATE_FILE, conversation_folder
from segue.tools.store import Ref
from segue.tools.windows import read_toml_settings, setting_at
from segue.tools.writer import Draft, Writer, result_parts

PROTOCOL_VERSION = "1.5"
STATE_VERSION = 2
MAX_NAME_LENGTH = 40
HASH_LENGTH = 12


def _todo_arguments(todos: list[Todo]) -> dict[str, Any]:
    items = todo_objects(todos, text_key="title")
    for item in items:
        if item["status"] == COMPLETED:
            item["status"] = "done"
    return {"todos": items}


class KimiWriter(Writer):
    """Adds copies to Kimi Code's store, and removes them."""

    limits = Limits(
        window=262_144,
        dialect=Dialect(
            shell=Form("Bash", ("command",)),
            read=Form("Read", ("path",)),
            write=Form("Write", ("path", "content")),
            edit=Form("Edit", ("path", "old_string", "new_string")),
            todos=Form("TodoList", _todo_arguments),
        ),
    )

    def stated_window(self) -> int | None:
        """Return the window of the default model in Kimi Code's settings."""
        settings = read_toml_settings(self.store.root / "config.toml")
        model = as_text(settings.get("default_model"))
        return as_int(setting_at(settings, "models", model, "max_context_size")) or None

    def copy_id(self, digest: bytes) -> str:
        """Return an id in Kimi Code's form."""
        return f"session_{super().copy_id(digest)}"

    def write(self, draft: Draft) -> list[str]:
        """Write both files in a temporary folder and move it into place, so that they appear together."""
        folder = self.store.root / CONVERSATIONS / workspace_folder(draft.workspace) / draft.id
        started_at, _ = next(draft.timed())
        state = {
            "id": draft.id,
            "version": STATE_VERSION,
            "cwd": draft.workspace,
            "title": draft.title,
            "titleKind": "custom",
            "isCustomTitle": True,
            "lastPrompt": draft.title,  # the picker takes a conversation without this for an empty one
            "createdAt": milliseconds(started_at),
            "updatedAt": milliseconds(datetime.now(UTC)),
            "archived": False,
            "agents": {MAIN_AGENT: {"homedir": str(folder / "agents" / MAIN_AGENT), "type": "main"}},
            "custom": {},
        }
        files = {
            f"agents/{MAIN_AGENT}/{LOG_FILE}": encode_lines(_records(draft, started_at)),
            STATE_FILE: encode_lines([state]),
        }
        write_new_folder(folder, files, self.store.root / f".{draft.id}.draft")
        return []

    def delete(self, ref: Ref) -> None:
        """Remove the conversation's folder, with its sub-agents."""
        shutil.rmtree(conversation_folder(ref))


def workspace_folder(workspace: str) -> str:
    """Return Kimi Code's folder name for a workspace, as in `wd_my-project_ba9404e517a2`."""
    path = workspace.replace("\\", "/").rstrip("/")
    last_name = path.rpartition("/")[2].lower()
    name = re.sub("[^a-z0-9._-]+", "-", last_name).strip("-")[:MAX_NAME_LENGTH].strip("-")
    digest = hashlib.sha256(path.encode(errors="replace")).hexdigest()
    return f"wd_{name or 'workspace'}_{digest[:HASH_LENGTH]}"


def _records(draft: Draft, started_at: datetime) -> Iterator[dict[str, Any]]:
    yield {"type": "metadata", "protocol_version": PROTOCOL_VERSION, "created_at": milliseconds(started_at)}
    for at, message in draft.timed():
        for body in _bodies(message):
            yield {"type": "context.append_message", "agentId": MAIN_AGENT, "message": body, "time": milliseconds(at)}


def _bodies(message: Message) -> list[dict[str, Any]]:
    """Encode a message. Each result is a message of its own."""
    results = [part for part in message.parts if isinstance(part, ToolResult)]
    if results:
        return [_result_body(result) for result in results]
    calls = [_call(part) for part in message.parts if isinstance(part, ToolCall)]
    body: dict[str, Any] = {"role": message.role, "content": _content(message.parts), "toolCalls": calls}
    if is_from_segue(message):  # sent to the model, but not drawn
        body["origin"] = {"kind": "system_trigger", "name": "segue"}
    elif message.role == "user":
        body["origin"] = {"kind": "user"}
    return [body]


def _result_body(result: ToolResult) -> dict[str, Any]:
    return {
        "role": "tool",
        "content": _content(result_parts(result)),
        "toolCalls": [],
        "toolCallId": result.call_id,
        "isError": result.is_error,
    }


def _call(call: ToolCall) -> dict[str, str]:
    arguments = json.dumps(call.input, ensure_ascii=False)
    return {"type": "function", "id": call.id, "name": call.name, "arguments": arguments}


def _content(parts: list[Part]) -> list[dict[str, Any]]:
    blocks: list[dict[str, Any]] = []
    for part in parts:
        if isinstance(part, Text):
            blocks.append({"type": "text", "text": part.text})
        elif isinstance(part, Image):
            blocks.append({"type": "image_url", "imageUrl": {"url": to_url(part)}})
    return blocks


WRITER = KimiWriter
