"""Read the parts of Gemini's API, in which both Gemini CLI and Qwen Code store what was said."""

import json
import re
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from segue.conversation.calls import tool_call
from segue.conversation.model import Context, Image, Message, Part, Reasoning, Text, ToolCall, ToolResult
from segue.conversation.overview import Ending
from segue.core.coerce import as_dict, as_text
from segue.tools.reader import Reading, spilled_output, user_parts

SHELL = "run_shell_command"
SNAPSHOT = "<state_snapshot"
THANKS = "Got it. Thanks for the additional context!"
"""A summary opens with `SNAPSHOT`, and the tool answers it with this in the model's name."""

GUARD = "\u200b"
NEEDS_GUARD = re.compile(
    r"[\s\ufeff\u200b]*(?:[/?]|<session_context>|<hook_context>|<state_snapshot|<scratchpad>|```xml)"
)
"""Gemini CLI drops a prompt that opens so, or it passes for the tool's own, unless an invisible `GUARD` comes first."""

INJECTED = frozenset({"session_context", "hook_context", "system-reminder", "task-notification"})
NOTICES = (
    "<qwen:",
    "This is the Gemini CLI. We are setting up the context",
    "Here is the user's editor context",
    "Here is a summary of changes in the user's editor context",
)
CONTINUE = "System: Please continue."
MID_TURN = "\n[User message received during tool execution]: "
ATTACHED = re.compile(r"^--- Content from referenced files ---\r?$", re.MULTILINE)
UNTRUSTED = re.compile(r"<untrusted_context[^>\n]*>\n(.*)\n</untrusted_context>", re.DOTALL)
FAILED = re.compile(r"\nExit Code: -?[1-9]\d*(?:\n(?:Signal|Background PIDs|Process Group PGID): .*)*\Z")
SPILL_NOTICES = ("Output too large", "Tool output was too large", "<persisted-output>", "<tool_output_masked>")
SPILLED = re.compile(
    r"(?:see|saved to|available at): [^\n]{0,1000}[/\\](tmp(?:[/\\]\w[\w.-]*){2,4}\.(?:txt|output))$", re.MULTILINE
)


def blocks_of(content: object) -> list[dict[str, Any]]:
    """Content is a part or a list of them, and a text part may be a bare string."""
    items = content if isinstance(content, list) else [content]
    return [{"text": item} if isinstance(item, str) else item for item in items if isinstance(item, str | dict)]


def text_of(content: object) -> str:
    return "".join(as_text(block.get("text")) for block in blocks_of(content) if not block.get("thought"))


def reply_parts(content: object, reading: Reading) -> list[Part]:
    parts: list[Part] = []
    for block in blocks_of(content):
        if call := as_dict(block.get("functionCall")):
            parts.append(tool_call(call.get("id"), call.get("name"), call.get("args")))
        elif (text := as_text(block.get("text"))).strip():
            parts.append(Reasoning(text) if block.get("thought") else Text(text))
        elif image := _image(block, reading):
            parts.append(image)
    return parts


def sent_parts(content: object, reading: Reading, root: Path | None = None) -> list[Part]:
    """What was sent in the user's role. Spilled output is looked for under `root`."""
    parts: list[Part] = []
    is_attached = False
    for block in blocks_of(content):
        if response := as_dict(block.get("functionResponse")):
            parts.append(_result(response, reading, root))
        elif (text := as_text(block.get("text"))).strip():
            opening = ATTACHED.search(text)
            at = 0 if is_attached else opening.start() if opening else len(text)
            typed, files = text[:at], text[at:]
            parts += _said(typed.removesuffix("\n") if files else typed)
            if files:
                parts.append(Context(files))
                is_attached = True
        elif image := _image(block, reading):
            if parts and isinstance(result := parts[-1], ToolResult):  # older models take it beside its result
                parts[-1] = replace(result, images=(*result.images, image))
            else:
                parts.append(image)
    return parts


def as_typed(parts: list[Part], typed: str) -> list[Part]:
    """Where the tool has kept the words that the person typed, all other text is its own."""
    if not typed.strip():
        return parts
    rest = [part for part in parts if not (isinstance(part, Text) and part.text.strip() == typed.strip())]
    return [Text(typed), *as_injected(rest)]


def as_injected(parts: list[Part]) -> list[Part]:
    return [Context(part.text) if isinstance(part, Text) else part for part in parts]


def ending_at(message: Message) -> Ending | None:
    """How a conversation ended if this is its last message, or None if the one before must say."""
    kinds = {type(part) for part in message.parts}
    if message.role == "assistant":
        return Ending("finished" if Text in kinds and ToolCall not in kinds else "interrupted")
    return Ending("interrupted") if kinds & {Text, Image, ToolResult} else None


def _said(text: str) -> list[Part]:
    if text.startswith(GUARD) and NEEDS_GUARD.match(text):
        return [Text(text.removeprefix(GUARD))]
    if text.strip() == CONTINUE or text.lstrip().startswith(NOTICES):
        return [Context(text)]
    return user_parts(text.removeprefix(MID_TURN), INJECTED)


def _result(response: dict[str, Any], reading: Reading, root: Path | None) -> ToolResult:
    given = response.get("response")
    body = given if isinstance(given, dict) else {"output": given}
    values = (
        [body[key] for key in ("output", "error") if body.get(key)] if body.keys() & {"output", "error"} else [body]
    )
    inner = blocks_of(response.get("parts"))
    texts = [value if isinstance(value, str) else json.dumps(value, ensure_ascii=False) for value in values if value]
    output = _unwrapped("\n".join(filter(None, [*texts, text_of(inner)])))
    # Gemini CLI calls a command a success whatever its exit code.
    is_error = bool(body.get("error") or (response.get("name") == SHELL and FAILED.search(output[-400:])))
    if root and output.startswith(SPILL_NOTICES):
        output = _unwrapped(_spilled(output, root) or output)
    images = tuple(image for block in inner if (image := _image(block, reading)))
    return ToolResult(as_text(response.get("id")), output, is_error, images)


def _unwrapped(output: str) -> str:
    if output.endswith("</hook_context>"):
        output = output.partition("\n\n<hook_context>")[0]
    return wrapped[1] if (wrapped := UNTRUSTED.fullmatch(output)) else output


def _spilled(notice: str, root: Path) -> str | None:
    """The recorded path is followed only from `tmp` down: a file may name any path, and a store may have moved."""
    if not (named := SPILLED.search(notice)):
        return None
    path = root / named[1].replace("\\", "/")
    return spilled_output(path) if path.parent.resolve().is_relative_to((root / "tmp").resolve()) else None


def _image(block: dict[str, Any], reading: Reading) -> Image | None:
    """Any other part with content, such as a PDF or a sound, is counted and passed over."""
    inline = as_dict(block.get("inlineData"))
    media_type, data = as_text(inline.get("mimeType")), as_text(inline.get("data"))
    if data and media_type.startswith("image/"):
        return Image(media_type, data)
    if kinds := block.keys() - {"text", "thought", "thoughtSignature"}:
        reading.pass_over(f"{media_type or min(kinds)} part")
    return None
