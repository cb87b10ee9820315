"""Write message content as the parts of Gemini's API, and results as Gemini CLI and Qwen Code draw them."""

import difflib
import os
from typing import Any

from segue.conversation.calls import Edit, Write, actions
from segue.conversation.model import Image, Part, ToolCall, ToolResult


def content_block(part: Part) -> dict[str, Any]:
    """Encode text, an image or a call. A result needs its call too, so use `response_block` for that."""
    assert not isinstance(part, ToolResult)
    if isinstance(part, Image):
        return {"inlineData": {"mimeType": part.media_type, "data": part.data}}
    if isinstance(part, ToolCall):
        return {"functionCall": {"id": part.id, "name": part.name, "args": part.input}}
    return {"text": part.text}


def response_block(call: ToolCall, result: ToolResult) -> dict[str, Any]:
    """Encode a call's result as the model receives it."""
    key = "error" if result.is_error else "output"
    body: dict[str, Any] = {
        "id": call.id,
        "name": call.name,
        "response": {key: result.output},
    }
    if result.images:
        body["parts"] = [content_block(image) for image in result.images]
    return {"functionResponse": body}


def display_fields(call: ToolCall, result: ToolResult) -> dict[str, Any]:
    """Return the fields from which the screen draws a result. The screen ignores what the model receives."""
    if result.is_error:
        return {"status": "error", "resultDisplay": result.output}
    shown: object = result.output
    match actions(call):
        case [Write(path, content)]:
            shown = _diff(path, "", content)
        case [Edit(path, old, new)]:
            shown = _diff(path, old, new)
    return {"status": "success", "resultDisplay": shown}


def _diff(path: str, old: str, new: str) -> dict[str, str]:
    name = os.path.basename(path)
    lines = difflib.unified_diff(old.splitlines(), new.splitlines(), name, name, lineterm="")
    return {
        "fileDiff": "\n".join(lines),
        "fileName": name,
        "filePath": path,
        "originalContent": old,
        "newContent": new,
    }
