"""Write a copy as a Qwen Code conversation: one chain of records, ending with its title."""

import os
import re
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from segue.conversation.dialect import Dialect, Form
from segue.conversation.marks import is_from_segue
from segue.conversation.model import Message, ToolCall, ToolResult
from segue.conversation.prepare import Limits
from segue.conversation.todos import Todo, todo_objects
from segue.core.coerce import as_int
from segue.core.files import write_new
from segue.core.jsonl import encode_lines
from segue.core.times import iso
from segue.tools.gemini.blocks import content_block, display_fields, response_block
from segue.tools.gemini.parts import SHELL
from segue.tools.store import Ref, read_settings
from segue.tools.windows import recorded_window, setting_at
from segue.tools.writer import Draft, Writer

WINDOW_KEY = "contextWindowSize"
NOTICE = "Segue passed on context from the earlier agent."


def _todo_arguments(todos: list[Todo]) -> dict[str, Any]:
    items = todo_objects(todos, text_key="content")
    return {"todos": [{"id": str(number), **item} for number, item in enumerate(items, 1)]}


class QwenWriter(Writer):
    """Adds copies to Qwen Code's store, and removes them."""

    limits = Limits(
        window=200_000,  # Qwen Code runs many providers' models, and not all have Qwen's million tokens
        dialect=Dialect(
            shell=Form(SHELL, ("command",)),
            read=Form("read_file", ("file_path",)),
            write=Form("write_file", ("file_path", "content")),
            edit=Form("edit", ("file_path", "old_string", "new_string")),
            todos=Form("todo_write", _todo_arguments),
        ),
    )

    def stated_window(self) -> int | None:
        """Return the window in Qwen Code's settings, or else the window of its latest reply."""
        settings = read_settings(self.store.root / "settings.json")
        if configured := as_int(setting_at(settings, "model", "generationConfig", WINDOW_KEY)):
            return configured
        refs = sorted(self.store.scan([]), key=lambda ref: ref.modified, reverse=True)
        return recorded_window((Path(ref.path) for ref in refs), WINDOW_KEY)

    def write(self, draft: Draft) -> list[str]:
        """Write the conversation in its workspace's folder."""
        chats = self.store.root / "projects" / project_folder(draft.workspace) / "chats"
        write_new(chats / f"{draft.id}.jsonl", encode_lines(_records(draft)))
        return []

    def delete(self, ref: Ref) -> None:
        """Remove a conversation, the files that Qwen Code keeps beside it, and its sub-agents."""
        path = Path(ref.path)
        chats = next(folder for folder in path.parents if folder.name == "chats")
        path.unlink()
        for sidecar in path.parent.glob(f"{ref.id}.*"):
            sidecar.unlink()
        shutil.rmtree(chats.parent / "subagents" / ref.id, ignore_errors=True)


def project_folder(workspace: str) -> str:
    """Return Qwen Code's folder name for a workspace: the path, with dashes for all but ASCII letters and digits."""
    path = os.path.normcase(workspace)
    # JavaScript counts UTF-16 units, so a character such as an emoji becomes two dashes.
    path = re.sub("[\U00010000-\U0010ffff]", "--", path)
    return re.sub("[^a-zA-Z0-9]", "-", path)


def _records(draft: Draft) -> Iterator[dict[str, Any]]:
    calls = draft.calls()
    parent_id = None
    for at, message in draft.timed():
        bodies = _bodies(message, calls)
        if message is draft.messages[-1]:
            bodies.append(_title_body(draft.title))
        for body in bodies:
            record_id = str(uuid.uuid4())
            yield {
                "parentUuid": parent_id,
                "uuid": record_id,
                "sessionId": draft.id,
                "timestamp": iso(at),
                "cwd": draft.workspace,  # one record without this breaks the listing of the whole workspace
                **body,
            }
            parent_id = record_id


def _bodies(message: Message, calls: dict[str, ToolCall]) -> list[dict[str, Any]]:
    """Encode a message without its ids and time. Each result needs a record of its own."""
    results = [part for part in message.parts if isinstance(part, ToolResult)]
    if results:
        return [_result_body(calls[result.call_id], result) for result in results]
    role = "model" if message.role == "assistant" else "user"
    blocks = [content_block(part) for part in message.parts]
    body: dict[str, Any] = {"type": message.role, "message": {"role": role, "parts": blocks}}
    if is_from_segue(message):  # the model is sent all of it, and the screen draws only the notice
        body |= {"subtype": "notification", "systemPayload": {"displayText": NOTICE}}
    return [body]


def _result_body(call: ToolCall, result: ToolResult) -> dict[str, Any]:
    return {
        "type": "tool_result",
        "message": {"role": "user", "parts": [response_block(call, result)]},
        "toolCallResult": {"callId": call.id, **display_fields(call, result)},
    }


def _title_body(title: str) -> dict[str, Any]:
    return {
        "type": "system",
        "subtype": "custom_title",
        "systemPayload": {"customTitle": title, "titleSource": "manual"},
    }


WRITER = QwenWriter
