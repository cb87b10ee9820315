"""Write a copy as a Cline conversation: a folder with a manifest and the messages, and a row in Cline's database.

Cline resumes a conversation from its folder alone. Its history needs the row, once the database has a page of others.
"""

import json
import shutil
import sqlite3
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from segue.conversation.dialect import Dialect, Form
from segue.conversation.marks import is_from_segue
from segue.conversation.model import Image, Part, Text, ToolCall, ToolResult
from segue.conversation.prepare import Limits
from segue.core import sqlite
from segue.core.errors import SegueError
from segue.core.files import write_new_folder
from segue.core.jsonl import encode_lines
from segue.core.times import iso, milliseconds
from segue.tools.cline.calls import EDITOR, READ, SHELL
from segue.tools.cline.store import MANIFEST_SUFFIX, MESSAGES_SUFFIX, ClineStore
from segue.tools.store import Ref
from segue.tools.writer import Draft, Writer, result_parts


class ClineWriter(Writer):
    """Adds copies to Cline's store, and removes them."""

    store: ClineStore
    limits = Limits(
        window=128_000,  # what Cline assumes of a model that it does not know
        dialect=Dialect(
            shell=Form(SHELL, lambda command: {"commands": [command]}),
            read=Form(READ, lambda path: {"files": [{"path": path}]}),
            write=Form(EDITOR, ("path", "new_text")),
            edit=Form(EDITOR, ("path", "old_text", "new_text")),
        ),
    )

    def write(self, draft: Draft) -> list[str]:
        """Write both files in a temporary folder and move it into place, so that they appear together."""
        folder = self.store.conversations_folder() / draft.id
        messages_name = f"{draft.id}{MESSAGES_SUFFIX}"
        manifest = _manifest(draft, folder / messages_name)
        document = {
            "version": 1,
            "updated_at": manifest["ended_at"],
            "agent": "lead",
            "sessionId": draft.id,
            "messages": list(_messages(draft)),
        }
        files = {messages_name: encode_lines([document]), f"{draft.id}{MANIFEST_SUFFIX}": encode_lines([manifest])}
        write_new_folder(folder, files, folder.with_name(f".{draft.id}.draft"))
        return self._add_to_history(manifest)

    def _add_to_history(self, manifest: dict[str, Any]) -> list[str]:
        """Add the copy's row, if Cline has a database. A failure is only a warning, because the copy is whole."""
        if not self.store.database().exists():
            return []
        row = {key: value for key, value in manifest.items() if key not in ("version", "metadata")}
        row |= {"metadata_json": json.dumps(manifest["metadata"]), "hook_path": "", "updated_at": manifest["ended_at"]}
        placeholders = ", ".join("?" for _ in row)
        try:
            with sqlite.transaction(self.store.database(), self.tool.label) as database:
                insert = f"INSERT OR REPLACE INTO sessions ({', '.join(row)}) VALUES ({placeholders})"
                database.execute(insert, list(row.values()))
        except (sqlite3.Error, SegueError) as error:
            return [f"Cline's history may not list the copy, so open it with the resume command. ({error})"]
        return []

    def delete(self, ref: Ref) -> None:
        """Remove the conversation's folder, and its row in Cline's database."""
        if self.store.database().exists():
            with sqlite.transaction(self.store.database(), self.tool.label) as database:
                if "session_id" in sqlite.columns(database, "sessions"):
                    database.execute("DELETE FROM sessions WHERE session_id = ?", (ref.id,))
        shutil.rmtree(Path(ref.path).parent)


def _manifest(draft: Draft, messages_path: Path) -> dict[str, Any]:
    now = iso(datetime.now(UTC))
    return {
        "version": 1,
        "session_id": draft.id,
        "source": "cli",
        "pid": 0,
        "started_at": now,  # Cline's history is sorted by this
        "ended_at": now,
        "exit_code": 0,
        "status": "completed",
        "interactive": True,
        "provider": "segue",
        "model": "copy",
        "cwd": draft.workspace,
        "workspace_root": draft.workspace,
        "enable_tools": True,
        "enable_spawn": False,
        "enable_teams": False,
        "prompt": draft.title,
        "metadata": {"title": draft.title},
        "messages_path": str(messages_path),
    }


def _messages(draft: Draft) -> Iterator[dict[str, Any]]:
    calls = draft.calls()
    for number, (at, message) in enumerate(draft.timed(), start=1):
        is_hidden = is_from_segue(message)
        blocks = [_block(part, calls) for part in message.parts]
        stored = {"id": f"msg_segue_{number}", "role": message.role, "content": blocks, "ts": milliseconds(at)}
        if is_hidden:  # sent to the model, but not drawn
            stored["metadata"] = {"displayRole": "system", "userRunSpan": 0}
        elif message.role == "user":
            _wrap_prompt(blocks)
        yield stored


def _wrap_prompt(blocks: list[dict[str, Any]]) -> None:
    """Wrap a prompt's text as Cline does, so that a prompt such as "[SYSTEM] ..." is not taken for a notice."""
    for block in blocks:
        if block["type"] == "text":
            block["text"] = f'<user_input mode="act">{block["text"]}</user_input>'


def _block(part: Part, calls: dict[str, ToolCall]) -> dict[str, Any]:
    if isinstance(part, Image):
        return {"type": "image", "data": part.data, "mediaType": part.media_type}
    if isinstance(part, ToolCall):
        return {"type": "tool_use", "id": part.id, "name": part.name, "input": part.input}
    if isinstance(part, ToolResult):
        content = [_block(each, calls) for each in result_parts(part)] if part.images else part.output
        return {
            "type": "tool_result",
            "tool_use_id": part.call_id,
            "name": calls[part.call_id].name,
            "content": content,
            "is_error": part.is_error,
        }
    assert isinstance(part, Text)  # `prepare` leaves no other part
    return {"type": "text", "text": part.text}


WRITER = ClineWriter
