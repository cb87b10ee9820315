"""Read the parts of Gemini's API, in which both Gemini CLI and Qwen Code store what was said.

The API's parts are called blocks here, to tell them from the parts of Segue's model. A block is one of these:

    {"text": ...}                                      text, or reasoning if it also has "thought"
    {"inlineData": {"mimeType": ..., "data": ...}}     an image or another file
    {"functionCall": {"id", "name", "args"}}           a call
    {"functionResponse": {"id", "name", "response"}}   a result, with "output" or "error" in its response
"""

import json
import re
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from segue.conversation.calls import tool_call
from segue.conversation.model import Context, Image, Part, Reasoning, Text, ToolResult
from segue.core.coerce import as_dict, as_text
from segue.tools.prompts import unread_document
from segue.tools.reader import Reading, spilled_output, user_parts

SHELL = "run_shell_command"

# A summary opens with `SNAPSHOT`, and the tool answers it with `THANKS` in the model's name.
SNAPSHOT = "<state_snapshot"
THANKS = "Got it. Thanks for the additional context!"

# A prompt that opens like this is dropped by Gemini CLI, or mistaken for the tool's own text.
# An invisible `GUARD` character in front prevents both.
GUARD = "\u200b"
NEEDS_GUARD = re.compile(
    r"[\s\ufeff\u200b]*(?:[/?]|<session_context>|<hook_context>|<state_snapshot|<scratchpad>|```xml)"
)

# Text that the tools send in the user's role.
INJECTED_TAGS = frozenset({"session_context", "hook_context", "system-reminder", "task-notification"})
NOTICE_OPENINGS = (
    "<qwen:",
    "This is the Gemini CLI. We are setting up the context",
    "Here is the user's editor context",
    "Here is a summary of changes in the user's editor context",
)
CONTINUE = "System: Please continue."
MID_TURN_PREFIX = "\n[User message received during tool execution]: "
ATTACHED_FILES = re.compile(r"^--- Content from referenced files ---\r?$", re.MULTILINE)

# Text that the tools put in or around a result.
UNTRUSTED_WRAPPER = re.compile(r"<untrusted_context[^>\n]*>\n(.*)\n</untrusted_context>", re.DOTALL)
FAILED_COMMAND = re.compile(r"\nExit Code: -?[1-9]\d*(?:\n(?:Signal|Background PIDs|Process Group PGID): .*)*\Z")
EXIT_CODE_WINDOW = 400  # characters at the end of a command's output
SPILL_NOTICES = ("Output too large", "Tool output was too large", "<persisted-output>", "<tool_output_masked>")
SPILL_PATH = re.compile(
    r"(?:see|saved to|available at): [^\n]{0,1000}[/\\](tmp(?:[/\\]\w[\w.-]*){2,4}\.(?:txt|output))$", re.MULTILINE
)


def blocks_of(content: object) -> list[dict[str, Any]]:
    """Return content as a list of blocks. It may be stored as one block, and a text block as a bare string."""
    items = content if isinstance(content, list) else [content]
    blocks: list[dict[str, Any]] = []
    for item in items:
        if isinstance(item, dict):
            blocks.append(item)
        elif isinstance(item, str):
            blocks.append({"text": item})
    return blocks


def text_of(content: object) -> str:
    """Join the text in some content, without the model's reasoning."""
    return "".join(as_text(block.get("text")) for block in blocks_of(content) if not block.get("thought"))


def reply_parts(content: object, reading: Reading) -> list[Part]:
    """Read the content of a message from the model."""
    parts: list[Part] = []
    for block in blocks_of(content):
        call = as_dict(block.get("functionCall"))
        text = as_text(block.get("text"))
        if call:
            parts.append(tool_call(call.get("id"), call.get("name"), call.get("args")))
        elif text.strip():
            parts.append(Reasoning(text) if block.get("thought") else Text(text))
        elif image := _image(block, reading):
            parts.append(image)
        else:
            parts += _unread_documents([block], reading)
    return parts


def sent_parts(content: object, reading: Reading, root: Path | None = None) -> list[Part]:
    """Read the content of a message in the user's role: prompts, results and what the tool injected.

    Output that the tool moved to a file is read back from under the store's `root`, if that is given.
    """
    parts: list[Part] = []
    documents: list[Part] = []
    in_attached_files = False  # once they begin, all later text belongs to them
    for block in blocks_of(content):
        response = as_dict(block.get("functionResponse"))
        text = as_text(block.get("text"))
        if response:
            parts.append(_result(response, reading, root))
            documents += _unread_documents(blocks_of(response.get("parts")), reading)
        elif not text.strip():
            documents += _unread_documents([block], reading)
            _append_image(parts, block, reading)
        elif in_attached_files:
            parts.append(Context(text))
        elif heading := ATTACHED_FILES.search(text):
            typed = text[: heading.start()].removesuffix("\n")
            parts += _prompt_parts(typed)
            parts.append(Context(text[heading.start() :]))
            in_attached_files = True
        else:
            parts += _prompt_parts(text)
    return parts + documents


def as_typed(parts: list[Part], typed: str) -> list[Part]:
    """Make `typed` the only text from the person, and mark all other text as injected.

    The tools store the typed words separately when they send something else. If `typed` is blank, nothing changes.
    """
    words = typed.strip()
    if not words:
        return parts
    others = [part for part in parts if not (isinstance(part, Text) and part.text.strip() == words)]
    return [Text(typed), *as_injected(others)]


def as_injected(parts: list[Part]) -> list[Part]:
    """Mark all text as injected by the tool."""
    return [Context(part.text) if isinstance(part, Text) else part for part in parts]


def _prompt_parts(text: str) -> list[Part]:
    """Split text in the user's role into what the person typed and what the tool injected."""
    if text.startswith(GUARD) and NEEDS_GUARD.match(text):
        return [Text(text.removeprefix(GUARD))]
    if text.strip() == CONTINUE or text.lstrip().startswith(NOTICE_OPENINGS):
        return [Context(text)]
    return user_parts(text.removeprefix(MID_TURN_PREFIX), INJECTED_TAGS)


def _result(response: dict[str, Any], reading: Reading, root: Path | None) -> ToolResult:
    """Read the body of a `functionResponse` block."""
    body = response.get("response")
    if not isinstance(body, dict):
        body = {"output": body}
    inner_blocks = blocks_of(response.get("parts"))
    texts = [*_response_texts(body), text_of(inner_blocks)]
    output = _unwrapped("\n".join(filter(None, texts)))

    # Gemini CLI calls a command a success whatever its exit code.
    is_failed_command = response.get("name") == SHELL and FAILED_COMMAND.search(output[-EXIT_CODE_WINDOW:])
    is_error = bool(body.get("error") or is_failed_command)

    if root and output.startswith(SPILL_NOTICES):
        output = _unwrapped(_read_spilled(output, root) or output)

    images = [_image(block, reading) for block in inner_blocks]
    return ToolResult(
        call_id=as_text(response.get("id")),
        output=output,
        is_error=is_error,
        images=tuple(filter(None, images)),
    )


def _response_texts(body: dict[str, Any]) -> list[str]:
    """Return a response's output and error as text. A response with neither field is given whole, as JSON."""
    has_known_fields = "output" in body or "error" in body
    values = [body.get("output"), body.get("error")] if has_known_fields else [body]
    texts = []
    for value in values:
        if isinstance(value, str):
            texts.append(value)
        elif value:
            texts.append(json.dumps(value, ensure_ascii=False))
    return texts


def _unwrapped(output: str) -> str:
    """Remove the context that a hook appended to a result, and the tags that mark the result as untrusted."""
    if output.endswith("</hook_context>"):
        output = output.partition("\n\n<hook_context>")[0]
    wrapped = UNTRUSTED_WRAPPER.fullmatch(output)
    return wrapped[1] if wrapped else output


def _read_spilled(notice: str, root: Path) -> str | None:
    """Read the output that a notice says was moved to a file.

    The recorded path is followed only from `tmp` down, because a log may name any path and a store may have moved.
    """
    named = SPILL_PATH.search(notice)
    if not named:
        return None
    path = root / named[1].replace("\\", "/")
    if not path.parent.resolve().is_relative_to((root / "tmp").resolve()):
        return None
    return spilled_output(path)


def _append_image(parts: list[Part], block: dict[str, Any], reading: Reading) -> None:
    """Add a block's image to `parts`. For older models, a result's image is stored after the result, not in it."""
    image = _image(block, reading)
    if not image:
        return
    previous = parts[-1] if parts else None
    if isinstance(previous, ToolResult):
        parts[-1] = replace(previous, images=(*previous.images, image))
    else:
        parts.append(image)


def _unread_documents(blocks: list[dict[str, Any]], reading: Reading) -> list[Part]:
    """Return a placeholder for each block that holds a file other than an image, such as a PDF or a sound."""
    return [unread_document(media_type, reading) for media_type in map(_document_type, blocks) if media_type]


def _document_type(block: dict[str, Any]) -> str:
    """Return the media type of a block's file, or an empty string if the block has an image or no file."""
    media_type = as_text(as_dict(block.get("inlineData")).get("mimeType"))
    return "" if media_type.startswith("image/") else media_type


def _image(block: dict[str, Any], reading: Reading) -> Image | None:
    """Return a block's image. A block of an unknown kind is counted as skipped."""
    inline = as_dict(block.get("inlineData"))
    media_type = as_text(inline.get("mimeType"))
    data = as_text(inline.get("data"))
    if data and media_type.startswith("image/"):
        return Image(media_type=media_type, data=data)
    unknown_keys = block.keys() - {"text", "thought", "thoughtSignature"}
    if unknown_keys and not _document_type(block):
        reading.pass_over(f"{media_type or min(unknown_keys)} part")
    return None
