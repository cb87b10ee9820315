"""Write a copy for Cursor's command-line agent: a new database, and its side file."""

import hashlib
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path

from msgspec.json import encode as to_json
from msgspec.structs import replace

from segue.conversation.dialect import Dialect, Form
from segue.conversation.marks import NO_IMAGE
from segue.conversation.model import Image, Part, Text, ToolCall, ToolResult
from segue.conversation.prepare import Limits
from segue.core.files import write_atomically, write_new
from segue.core.protobuf import encode
from segue.core.times import milliseconds
from segue.tools.cursor_cli.exports import remove_exports
from segue.tools.cursor_cli.fields import Root
from segue.tools.cursor_cli.records import Record
from segue.tools.cursor_cli.store import CHATS, DATABASE, SIDE_FILE, folder_name
from segue.tools.cursor_cli.turns import write_turns
from segue.tools.store import Ref
from segue.tools.writer import Draft, Writer, plain_output

SCHEMA = """
PRAGMA user_version = 1;
CREATE TABLE blobs (id TEXT PRIMARY KEY, data BLOB);
CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT);
"""
DEFAULT_MODE = 1


class CursorCliWriter(Writer):
    """Adds copies to the agent's store, and removes them."""

    limits = Limits(
        window=200_000,
        dialect=Dialect(
            shell=Form("Shell", ("command",)),
            read=Form("Read", ("path",)),
            write=Form("Write", ("path", "contents")),
            edit=Form("StrReplace", ("path", "old_string", "new_string")),
        ),
    )

    def write(self, draft: Draft) -> list[str]:
        """Write the chat's folder. The database goes first, because it is a whole chat even without the side file."""
        folder = self.store.root / CHATS / folder_name(draft.workspace) / draft.id
        now = milliseconds(datetime.now(UTC))
        write_new(folder / DATABASE, [_build_database(without_images(draft), now)])
        side_file = {
            "schemaVersion": 1,
            "createdAtMs": now,
            "updatedAtMs": now,
            "hasConversation": True,
            "cwd": draft.workspace,
            "title": draft.title,
        }
        write_atomically(folder / SIDE_FILE, [to_json(side_file)])
        return []

    def delete(self, ref: Ref) -> None:
        """Remove a chat's transcripts and its folder, and the workspace's folder too if that leaves it empty."""
        remove_exports(ref.id)
        folder = Path(ref.path).parent
        shutil.rmtree(folder)
        with suppress(OSError):
            folder.parent.rmdir()


def without_images(draft: Draft) -> Draft:
    """Replace each image with a note. How Cursor stores images is not known well enough to write them."""
    messages = []
    for message in draft.messages:
        parts = [_without_image(part) for part in message.parts]
        messages.append(replace(message, parts=parts))
    return draft._replace(messages=messages)


def _without_image(part: Part) -> Part:
    if isinstance(part, ToolResult) and part.images:
        return replace(part, output=plain_output(part), images=())
    return Text(NO_IMAGE) if isinstance(part, Image) else part


def _build_database(draft: Draft, now: int) -> bytes:
    """Build the chat's database in memory, and return the content of its file."""
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as database:
        database.executescript(SCHEMA)

        def save(data: bytes) -> bytes:
            digest = hashlib.sha256(data).digest()
            database.execute("INSERT OR IGNORE INTO blobs VALUES (?, ?)", (digest.hex(), data))
            return digest

        # Both histories are needed: the model is sent the messages, and the screen draws the turns.
        messages = [(Root.MESSAGES, save(to_json(record))) for record in _records(draft)]
        turns = [(Root.TURNS, turn_id) for turn_id in write_turns(draft, save)]
        root = encode(*messages, *turns, (Root.MODE, DEFAULT_MODE), (Root.TIME, now))
        meta = {
            "agentId": draft.id,
            "latestRootBlobId": save(root).hex(),
            "name": draft.title,
            "mode": "default",
            "createdAt": now,
        }
        database.execute("INSERT INTO meta VALUES ('0', ?)", (to_json(meta).hex(),))
        return database.serialize()


def _records(draft: Draft) -> Iterator[Record]:
    """Yield the messages that the model is sent. Each result is a record of its own."""
    calls = draft.calls()
    for message in draft.messages:
        texts = [part.text for part in message.parts if isinstance(part, Text)]
        if message.role == "assistant":
            blocks = [_text_block(text) for text in texts]
            blocks += [_call_block(part) for part in message.parts if isinstance(part, ToolCall)]
            yield {"role": "assistant", "content": blocks}
        elif typed := "\n\n".join(texts):
            yield {"role": "user", "content": [_text_block(f"<user_query>\n{typed}\n</user_query>")]}
        for part in message.parts:
            if isinstance(part, ToolResult):
                yield {"role": "tool", "id": part.call_id, "content": [_result_block(calls[part.call_id], part)]}


def _text_block(text: str) -> Record:
    return {"type": "text", "text": text}


def _call_block(call: ToolCall) -> Record:
    return {"type": "tool-call", "toolCallId": call.id, "toolName": call.name, "args": call.input}


def _result_block(call: ToolCall, result: ToolResult) -> Record:
    return {
        "type": "tool-result",
        "toolCallId": call.id,
        "toolName": call.name,
        "result": result.output,
        "isError": result.is_error,
    }


WRITER = CursorCliWriter
