"""Read the files in a CodeBuddy IDE conversation's folder.

There are three kinds:

    index.json            `messages` lists the ids in order; `requests` groups them by prompt, with the tokens
    messages/<id>.json    one message, whose `message` and `extra` fields are themselves JSON strings
    assets/<name>         an image
"""

import json
import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from segue.conversation.calls import tool_call
from segue.conversation.images import from_url
from segue.conversation.model import Context, Image, Part, Reasoning, Text, ToolResult
from segue.core.coerce import as_dict, as_int, as_list, as_text, dicts
from segue.core.jsonl import DAMAGED, loads
from segue.core.times import parse_time
from segue.tools.codebuddy.content import SUMMARY_OPENING, prompt_parts, read_summary, stored_image
from segue.tools.reader import Reading

ASSET_URL = "codebuddy-asset://assets/"
SAFE_FILE_NAME = re.compile(r"\w[^/\\:\0]*")  # nothing that could lead out of the conversation's folder


class Record(NamedTuple):
    """One message file, decoded. `role` is "user", "assistant" or "tool", and `extra` has flags and the model."""

    id: str
    role: str
    blocks: list[dict[str, Any]]
    extra: dict[str, Any]
    at: datetime | None


class Folder:
    """A conversation's folder, opened by the path of its index. `ids` has the messages' ids in order."""

    def __init__(self, index_path: str) -> None:
        self.path = Path(index_path).parent
        index = loads(Path(index_path).read_bytes())
        if not isinstance(index, dict):
            raise ValueError("its index is damaged")
        self.requests = dicts(index.get("requests"))
        self.entries = dicts(index.get("messages"))

        listed = [entry.get("id") for entry in self.entries]
        for request in self.requests:  # a request may name a message that the main list lacks
            listed += as_list(request.get("messages"))
        distinct_ids = dict.fromkeys(map(as_text, listed))
        self.ids = [message_id for message_id in distinct_ids if message_id]

    def records(self, ids: Iterable[str], reading: Reading) -> Iterator[Record]:
        """Yield these messages. The IDE rewrites files in place, so a torn or missing one is counted and skipped."""
        for message_id in ids:
            record = self._read(message_id)
            if record:
                yield record
            else:
                reading.skipped[DAMAGED] += 1

    def _read(self, message_id: str) -> Record | None:
        path = self.path / "messages" / f"{message_id}.json"
        if not SAFE_FILE_NAME.fullmatch(message_id) or not path.is_file() or path.is_symlink():
            return None
        stored = as_dict(loads(path.read_bytes()))
        message = _decode_nested(stored.get("message"))
        if not message:
            return None
        content = message.get("content")
        return Record(
            id=message_id,
            role=as_text(stored.get("role") or message.get("role")),
            blocks=[{"type": "text", "text": content}] if isinstance(content, str) else dicts(content),
            extra=_decode_nested(stored.get("extra")),
            at=parse_time(stored.get("createdAt")),
        )


def parts_of(record: Record, reading: Reading, folder: Path | None = None) -> list[Part]:
    """Return what a message says. Stored images are read only if the conversation's `folder` is given."""
    parts: list[Part] = []
    for block in record.blocks:
        kind = block.get("type")
        text = as_text(block.get("text"))
        if kind in ("text", "reasoning") and not text.strip():
            continue
        if kind == "text":
            parts += _text_parts(record, text)
        elif kind == "reasoning":
            parts.append(Reasoning(text))
        elif kind == "tool-call":
            parts.append(tool_call(block.get("toolCallId"), block.get("toolName"), block.get("args")))
        elif kind == "tool-result":
            parts.append(_result(block))
        elif kind == "image":
            parts.append(_image(as_text(block.get("image")), reading, folder))
        else:
            reading.pass_over(f"{kind} block")
    return parts


def _decode_nested(value: object) -> dict[str, Any]:
    """Return an object that may be stored as a JSON string."""
    return as_dict(loads(value) if isinstance(value, str) else value)


def _text_parts(record: Record, text: str) -> list[Part]:
    """Read a text block as a summary, a reply, a prompt or injected text."""
    is_user = record.role == "user"
    if record.extra.get("isMaxTokenLimitSummary") or (is_user and SUMMARY_OPENING.match(text)):
        return [read_summary(text)]
    if record.role == "assistant":
        return [Text(text)]
    if is_user and not record.extra.get("isHelperMessage"):
        return prompt_parts(text)
    return [Context(text)]


def _result(block: dict[str, Any]) -> ToolResult:
    """Read a result, whose body is usually wrapped as `{"status": ..., "success": ..., "result": body}`."""
    wrapper = as_dict(block.get("result"))
    is_wrapped = wrapper.keys() & {"result", "status", "success"}
    body = wrapper.get("result") if is_wrapped else block.get("result")

    output = _output(body)
    error_message = as_text(wrapper.get("errorMessage"))
    if error_message not in output:
        output = f"{output}\n{error_message}".lstrip("\n")

    exit_code = as_int(as_dict(body).get("exitCode"))
    is_error = bool(block.get("isError") or wrapper.get("success") is False or exit_code)
    return ToolResult(call_id=as_text(block.get("toolCallId")), output=output, is_error=is_error)


def _output(body: object) -> str:
    """Find the text in a result, whose shape depends on the call. A result with no plain text is shown as JSON."""
    if body is None:
        return ""
    if isinstance(body, str):
        return body
    fields = as_dict(body)
    blocks = dicts(fields.get("data") or fields.get("content"))
    texts = [fields.get(key) for key in ("content", "text", "stdout", "stderr")]
    texts += [block.get("text") for block in blocks]
    if any(isinstance(text, str) for text in texts):
        return "\n".join(filter(None, map(as_text, texts)))
    return json.dumps(body, ensure_ascii=False)


def _image(url: str, reading: Reading, folder: Path | None) -> Image:
    """Read an image from a data URL, or from the conversation's `assets` folder."""
    if inline := from_url(url):
        return inline
    name = url.removeprefix(ASSET_URL)
    path = None
    if folder and SAFE_FILE_NAME.fullmatch(name):
        path = folder / "assets" / name
    extension = name.rpartition(".")[2].lower()
    media_type = "image/jpeg" if extension == "jpg" else f"image/{extension}"
    return stored_image(path, media_type, reading)
