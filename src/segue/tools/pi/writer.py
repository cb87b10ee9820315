"""Write a copy that Pi can list, draw and resume: one file with a header, a name, and a chain of messages."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from segue.conversation.calls import Edit, actions
from segue.conversation.dialect import Dialect, Form
from segue.conversation.marks import is_from_segue
from segue.conversation.model import Image, Message, Part, Text, ToolCall, ToolResult
from segue.conversation.prepare import Limits
from segue.core.coerce import as_int, as_text, dicts
from segue.core.files import write_new
from segue.core.jsonl import encode_lines
from segue.core.times import iso, milliseconds
from segue.tools.pi.entries import TOKEN_FIELDS, UNKNOWN_MODEL
from segue.tools.pi.store import PiStore, folder_setting, inherited_folder
from segue.tools.store import Ref, read_settings
from segue.tools.windows import setting_at
from segue.tools.writer import Draft, Writer, result_parts

NO_TOKENS = dict.fromkeys(TOKEN_FIELDS, 0)
NO_USAGE = {**NO_TOKENS, "totalTokens": 0, "cost": {**NO_TOKENS, "total": 0}}


def _edit_arguments(path: str, old: str, new: str) -> dict[str, Any]:
    return {"path": path, "edits": [{"oldText": old, "newText": new}]}


class PiWriter(Writer):
    """Adds copies to Pi's store, and deletes them."""

    limits = Limits(
        window=128_000,  # what Pi assumes for a model that it does not know
        dialect=Dialect(
            shell=Form("bash", ("command",)),
            read=Form("read", ("path",)),
            write=Form("write", ("path", "content")),
            edit=Form("edit", _edit_arguments),
        ),
    )
    store: PiStore

    def stated_window(self) -> int | None:
        """Return the window of the default model, if the user has described that model in `models.json`."""
        settings = read_settings(self.store.root / "settings.json")
        described = read_settings(self.store.root / "models.json")
        provider = as_text(settings.get("defaultProvider"))
        for model in dicts(setting_at(described, "providers", provider, "models")):
            if model.get("id") == settings.get("defaultModel"):
                return as_int(model.get("contextWindow")) or None
        return None

    def write(self, draft: Draft) -> list[str]:
        """Write the copy. Returns a warning if Pi's picker looks in another folder for this workspace."""
        folder = self.store.flat_folder or self.store.root / "sessions" / workspace_folder(draft.workspace)
        write_new(folder / file_name(draft), encode_lines(_entries(draft)))

        # A copy never goes in a folder that only one workspace uses, because no scan would find it there again.
        listed = self._folder_in_picker(draft.workspace)
        if listed and Path(os.path.expanduser(listed)) != folder:
            return [f"Pi's picker lists only {listed} in this workspace, so open the copy with its resume command."]
        return []

    def delete(self, ref: Ref) -> None:
        """Remove the conversation's file."""
        Path(ref.path).unlink()

    def _folder_in_picker(self, workspace: str) -> str:
        """Return the folder that the user chose for a workspace's conversations, or an empty string."""
        return inherited_folder(self.store) or folder_setting(Path(workspace, ".pi")) or folder_setting(self.store.root)


def workspace_folder(workspace: str) -> str:
    """Return Pi's folder name for a workspace: `/home/me/app` gives `--home-me-app--`."""
    relative = re.sub(r"^[/\\]", "", workspace)
    dashed = re.sub(r"[/\\:]", "-", relative)
    return f"--{dashed}--"


def file_name(draft: Draft) -> str:
    """Return the name of a copy's file, which has its start and its id."""
    time_in_name = re.sub("[:.]", "-", _start(draft))
    return f"{time_in_name}_{draft.id}.jsonl"


def header(draft: Draft) -> dict[str, Any]:
    """Return the first entry of a copy's file."""
    return {"type": "session", "version": 3, "id": draft.id, "timestamp": _start(draft), "cwd": draft.workspace}


def _start(draft: Draft) -> str:
    started_at, _ = next(draft.timed())
    return iso(started_at)


def _entries(draft: Draft) -> Iterator[dict[str, Any]]:
    """Yield the file's entries: the header, the name, and then the messages."""
    name_id = _entry_id(0)
    yield header(draft)
    yield {"type": "session_info", "id": name_id, "parentId": None, "timestamp": _start(draft), "name": draft.title}
    yield from message_entries(draft, first_parent=name_id)


def message_entries(draft: Draft, first_parent: str | None) -> Iterator[dict[str, Any]]:
    """Yield the messages as a chain of entries, which hangs from the entry `first_parent`."""
    calls = draft.calls()
    number = 0
    for at, message in draft.timed():
        for body in _bodies(message, calls):
            number += 1
            yield {
                "type": "message",
                "parentId": _entry_id(number - 1) if number > 1 else first_parent,
                "id": _entry_id(number),
                "timestamp": iso(at),
                "message": {**body, "timestamp": milliseconds(at)},
            }


def _entry_id(number: int) -> str:
    return f"{number:08x}"


def _bodies(message: Message, calls: dict[str, ToolCall]) -> list[dict[str, Any]]:
    """Turn a message into Pi's messages. Each result is a message of its own."""
    if message.role == "assistant":
        return [_reply(message)]
    if is_from_segue(message):  # sent to the model as a user turn, but not drawn
        return [{"role": "custom", "customType": "segue", "content": _blocks(message.parts), "display": False}]
    results = [part for part in message.parts if isinstance(part, ToolResult)]
    if results:
        return [_result(calls[result.call_id], result) for result in results]
    return [{"role": "user", "content": _blocks(message.parts)}]


def _reply(message: Message) -> dict[str, Any]:
    return {
        "role": "assistant",
        "content": _blocks(message.parts),
        "api": "segue",
        "provider": "segue",  # Pi adapts a history to its model only if another provider made it
        "model": message.model or UNKNOWN_MODEL,
        "usage": NO_USAGE,  # without it the screen crashes
        "stopReason": "toolUse" if isinstance(message.parts[-1], ToolCall) else "stop",
    }


def _result(call: ToolCall, result: ToolResult) -> dict[str, Any]:
    body = {
        "role": "toolResult",
        "toolCallId": call.id,
        "toolName": call.name,
        "content": _blocks(result_parts(result)),
        "isError": result.is_error,
    }
    match actions(call):
        case [Edit(_, old, new)] if not result.is_error:  # the screen draws an edit from this diff alone
            removed = [f"- {line}" for line in old.splitlines()]
            added = [f"+ {line}" for line in new.splitlines()]
            body["details"] = {"diff": "\n".join(removed + added)}
    return body


def _blocks(parts: list[Part]) -> list[dict[str, Any]]:
    blocks: list[dict[str, Any]] = []
    for part in parts:
        if isinstance(part, Text):
            blocks.append({"type": "text", "text": part.text})
        elif isinstance(part, Image):
            blocks.append({"type": "image", "data": part.data, "mimeType": part.media_type})
        elif isinstance(part, ToolCall):
            blocks.append({"type": "toolCall", "id": part.id, "name": part.name, "arguments": part.input})
    return blocks


WRITER = PiWriter
