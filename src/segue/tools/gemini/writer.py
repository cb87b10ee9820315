"""Write a copy as a Gemini CLI log: a header, and then one record for each prompt or reply."""

import json
import shutil
import uuid
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, cast

from segue.conversation.calls import actions
from segue.conversation.dialect import Dialect, Form
from segue.conversation.marks import is_from_segue
from segue.conversation.model import Message, Part, Text, ToolCall, ToolResult
from segue.conversation.prepare import Limits
from segue.conversation.todos import todo_objects
from segue.core.files import write_new
from segue.core.jsonl import encode_lines
from segue.core.times import iso
from segue.tools.gemini.blocks import content_block, display_fields, response_block
from segue.tools.gemini.parts import GUARD, NEEDS_GUARD, SHELL
from segue.tools.gemini.projects import claim_project, path_hash, project_of
from segue.tools.gemini.store import FILE_PREFIX, SHORT_ID_LENGTH, GeminiStore
from segue.tools.store import Ref
from segue.tools.writer import Draft, Writer

DISPLAY_NAMES = {SHELL: "Shell", "read_file": "ReadFile", "write_file": "WriteFile", "replace": "Edit"}
MAX_DESCRIPTION_LENGTH = 200
NOT_DRAWN = {"displayContent": [{"text": " "}]}  # the screen draws this instead, and skips it for being blank


class GeminiWriter(Writer):
    """Adds copies to Gemini CLI's store, and removes them."""

    limits = Limits(
        window=800_000,  # of a million, so that a copy stays under the half at which Gemini CLI compacts
        dialect=Dialect(
            shell=Form(SHELL, ("command",)),
            read=Form("read_file", ("file_path",)),
            write=Form("write_file", ("file_path", "content")),
            edit=Form("replace", ("file_path", "old_string", "new_string")),
            todos=Form("write_todos", lambda todos: {"todos": todo_objects(todos, text_key="description")}),
        ),
        max_image_data=14_000_000,  # a request may be 20 MB, with its text and the images of the work to come
        refused_image_types=("image/gif",),
    )

    def write(self, draft: Draft) -> list[str]:
        """Write the log in the workspace's project folder, and return warnings."""
        now = datetime.now(UTC)
        name = f"{FILE_PREFIX}{now:%Y-%m-%dT%H-%M}-{draft.id[:SHORT_ID_LENGTH]}.jsonl"
        with claim_project(self.store.root, draft.workspace) as (project, warnings):
            # At start-up Gemini CLI deletes any `session-` file that it cannot load, such as a half-written one.
            staged = project / f".{draft.id}.draft"
            write_new(project / "chats" / name, encode_lines(_records(draft, now)), staged)
        return warnings

    def delete(self, ref: Ref) -> None:
        """Remove every file of a conversation, with its sub-agents, logs and saved output."""
        store = cast(GeminiStore, self.store)
        for version in store.versions(ref.id):
            project = project_of(version.path)
            Path(version.path).unlink()
            (project / "logs" / f"{FILE_PREFIX}{ref.id}.jsonl").unlink(missing_ok=True)
            for folder in (f"chats/{ref.id}", f"tool-outputs/{FILE_PREFIX}{ref.id}", ref.id):
                shutil.rmtree(project / folder, ignore_errors=True)


def _records(draft: Draft, now: datetime) -> Iterator[dict[str, Any]]:
    yield {
        "sessionId": draft.id,
        "projectHash": path_hash(draft.workspace),
        "startTime": iso(draft.messages[0].at or now),
        "lastUpdated": iso(now),  # at start-up Gemini CLI deletes conversations last updated over 30 days ago
        "kind": "main",
        "summary": draft.title,  # without this, listing conversations asks the model for a title
    }
    results = draft.results()
    for at, message in draft.timed():
        envelope = {"id": str(uuid.uuid4()), "timestamp": iso(at)}
        if message.role == "assistant":
            yield envelope | _reply(message, results)
        elif not isinstance(message.parts[0], ToolResult):  # results are stored with their calls
            content = [content_block(_guarded(part)) for part in message.parts]
            record = envelope | {"type": "user", "content": content}
            yield record | NOT_DRAWN if is_from_segue(message) else record


def _reply(message: Message, results: dict[str, ToolResult]) -> dict[str, Any]:
    texts = [part.text for part in message.parts if isinstance(part, Text)]
    calls = [part for part in message.parts if isinstance(part, ToolCall)]
    record: dict[str, Any] = {"type": "gemini", "content": "\n\n".join(texts)}
    if calls:
        record["toolCalls"] = [_call(call, results[call.id]) for call in calls]
    return record


def _guarded(part: Part) -> Part:
    """Protect a prompt such as "/etc/hosts is wrong", which Gemini CLI would drop as a command."""
    if isinstance(part, Text) and NEEDS_GUARD.match(part.text):
        return Text(GUARD + part.text)
    return part


def _call(call: ToolCall, result: ToolResult) -> dict[str, Any]:
    """Encode a call together with its result."""
    record = {
        "id": call.id,
        "name": call.name,
        "args": call.input,
        "result": [response_block(call, result)],
        "displayName": DISPLAY_NAMES.get(call.name, call.name),
        "description": _description(call),
        "renderOutputAsMarkdown": False,
        **display_fields(call, result),
    }
    if call.name == SHELL:
        # The screen does not draw a failed call, and Gemini CLI's own commands succeed whatever their exit code.
        record["status"] = "success"
    return record


def _description(call: ToolCall) -> object:
    """Return what the screen shows in place of a call's arguments: its command or path, if it has one."""
    steps = actions(call)
    if steps:
        command_or_path, *_ = steps[0]
        return command_or_path
    return json.dumps(call.input, ensure_ascii=False)[:MAX_DESCRIPTION_LENGTH]


WRITER = GeminiWriter
