"""Encode a copy as the files of a conversation's folder. `records` describes those files."""

import base64
import json
import uuid
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from segue.conversation.calls import Read, Shell, actions
from segue.conversation.marks import NO_IMAGE
from segue.conversation.model import Image, Message, Part, Text, ToolCall, ToolResult
from segue.core.times import iso, milliseconds
from segue.tools.codebuddy_ide.records import ASSET_URL
from segue.tools.codebuddy_ide.store import INDEX
from segue.tools.writer import Draft, plain_output


def files_of(draft: Draft) -> Iterator[tuple[str, bytes]]:
    """Yield each file's path within the folder, and its content."""
    calls = draft.calls()
    entries: list[dict[str, Any]] = []
    requests: list[dict[str, Any]] = []
    for at, message in draft.timed():
        message_id = uuid.uuid4().hex
        role = "tool" if isinstance(message.parts[0], ToolResult) else message.role
        if role == "user":
            requests.append(_new_request(at))
        request = requests[-1]
        extra = {"requestId": request["id"], "isHelperMessage": False}

        if role == "user":
            typed = "\n\n".join(part.text for part in message.parts if isinstance(part, Text))
            extra["inputPhrase"] = [{"type": "normal", "content": typed, "expandContent": typed}]  # for the screen
            is_first = not entries
            blocks = _prompt_blocks(typed, draft.workspace if is_first else None)
            for name, content in _assets(message):
                yield f"assets/{name}", content
                blocks.append({"type": "image", "image": ASSET_URL + name})
        else:
            blocks = [_block(part, calls) for part in message.parts]

        stored = {
            "id": message_id,
            "role": role,
            "message": _to_json({"role": role, "content": blocks}),
            "extra": _to_json(extra),
            "createdAt": iso(at),
        }
        yield f"messages/{message_id}.json", _to_json(stored).encode()
        entries.append({"id": message_id, "type": "text", "role": role, "isComplete": True})
        request["messages"].append(message_id)
    yield INDEX, _to_json({"messages": entries, "requests": requests}).encode()


def _new_request(at: datetime) -> dict[str, Any]:
    return {
        "id": uuid.uuid4().hex,
        "type": "craft",
        "state": "complete",
        "startedAt": milliseconds(at),
        "messages": [],
    }


def _assets(message: Message) -> Iterator[tuple[str, bytes]]:
    """Yield a new file name and the content for each image in a prompt."""
    for part in message.parts:
        if isinstance(part, Image):
            extension = part.media_type.removeprefix("image/")
            yield f"{uuid.uuid4().hex}.{extension}", base64.b64decode(part.data)


def _prompt_blocks(typed: str, workspace: str | None) -> list[dict[str, Any]]:
    """Return a prompt's text as the model is sent it. The first prompt is the only place that names the workspace."""
    sections = []
    if workspace:
        sections.append(f"<user_info>\nWorkspace Folder: {workspace}\n</user_info>")
    if typed:
        sections.append(f"<user_query>\n{typed}\n</user_query>")
    if not sections:
        return []
    return [{"type": "text", "text": "\n\n".join(sections)}]


def _block(part: Part, calls: dict[str, ToolCall]) -> dict[str, Any]:
    """Encode a part of a reply, or a result."""
    if isinstance(part, ToolCall):
        return {"type": "tool-call", "toolCallId": part.id, "toolName": part.name, "args": part.input}
    if isinstance(part, ToolResult):
        return _result_block(calls[part.call_id], part)
    return {"type": "text", "text": NO_IMAGE if isinstance(part, Image) else part.text}


def _result_block(call: ToolCall, result: ToolResult) -> dict[str, Any]:
    return {
        "type": "tool-result",
        "toolCallId": call.id,
        "toolName": call.name,
        "result": {
            "status": "error" if result.is_error else "success",
            "success": not result.is_error,
            "result": _result_body(call, result),
        },
        "isError": result.is_error,
    }


def _result_body(call: ToolCall, result: ToolResult) -> dict[str, Any]:
    """Give a result the shape that the IDE uses for that kind of call. No known shape holds an image."""
    output = plain_output(result)
    match actions(call):
        case [Shell()]:
            exit_code = 1 if result.is_error else 0
            return {"type": "execute_command_result", "stdout": output, "stderr": "", "exitCode": exit_code}
        case [Read(path)]:
            return {"type": "read_file_result", "path": path, "content": output}
    return {"type": "text_result", "content": output}


def _to_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
