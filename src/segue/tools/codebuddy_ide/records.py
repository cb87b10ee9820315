"""A conversation's files, and what a message in one says."""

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
from segue.tools.codebuddy.content import SUMMARY_OPENING, prompt_parts, stored_image, summary
from segue.tools.reader import Reading

ASSET = "codebuddy-asset://assets/"
FILE_NAME = re.compile(r"\w[^/\\:\0]*")  # nothing that could lead out of the conversation's folder


class Record(NamedTuple):
    id: str
    role: str
    blocks: list[dict[str, Any]]
    extra: dict[str, Any]
    at: datetime | None


class Folder:
    """A conversation, from the path of its index."""

    def __init__(self, index_path: str) -> None:
        self.path = Path(index_path).parent
        index = loads(Path(index_path).read_bytes())
        if not isinstance(index, dict):
            raise ValueError("its index is damaged")
        self.requests = dicts(index.get("requests"))
        self.entries = dicts(index.get("messages"))
        ids = [entry.get("id") for entry in self.entries]
        ids += [each for request in self.requests for each in as_list(request.get("messages"))]
        self.ids = list(dict.fromkeys(filter(None, map(as_text, ids))))

    def records(self, ids: Iterable[str], reading: Reading) -> Iterator[Record]:
        """The IDE rewrites a message in place, so any one may be torn or missing."""
        for id in ids:
            path = self.path / "messages" / f"{id}.json"
            is_there = FILE_NAME.fullmatch(id) and path.is_file() and not path.is_symlink()
            stored = as_dict(loads(path.read_bytes())) if is_there else {}
            if message := _unpacked(stored.get("message")):
                content = message.get("content")
                blocks = [{"type": "text", "text": content}] if isinstance(content, str) else dicts(content)
                role = as_text(stored.get("role") or message.get("role"))
                yield Record(id, role, blocks, _unpacked(stored.get("extra")), parse_time(stored.get("createdAt")))
            else:
                reading.skipped[DAMAGED] += 1


def parts_of(record: Record, reading: Reading, folder: Path | None = None) -> list[Part]:
    """Stored images are read only if there is a `folder`."""
    parts: list[Part] = []
    for block in record.blocks:
        kind, text = block.get("type"), as_text(block.get("text"))
        if kind == "text":
            parts += _said(record, text) if text.strip() else []
        elif kind == "reasoning":
            parts += [Reasoning(text)] if text.strip() else []
        elif kind == "tool-call":
            parts.append(tool_call(block.get("toolCallId"), block.get("toolName"), block.get("args")))
        elif kind == "tool-result":
            parts.append(_result(block))
        elif kind == "image":
            parts.append(_image(as_text(block.get("image")), reading, folder))
        else:
            reading.pass_over(f"{kind} block")
    return parts


def _unpacked(value: object) -> dict[str, Any]:
    return as_dict(loads(value) if isinstance(value, str) else value)


def _said(record: Record, text: str) -> list[Part]:
    if record.extra.get("isMaxTokenLimitSummary") or (record.role == "user" and SUMMARY_OPENING.match(text)):
        return [summary(text)]
    if record.role == "assistant":
        return [Text(text)]
    return prompt_parts(text) if record.role == "user" and not record.extra.get("isHelperMessage") else [Context(text)]


def _result(block: dict[str, Any]) -> ToolResult:
    given = block.get("result")
    outer = as_dict(given)
    inner = outer.get("result") if outer.keys() & {"result", "status", "success"} else given
    output, why = _output(inner), as_text(outer.get("errorMessage"))
    if why not in output:
        output = f"{output}\n{why}".lstrip("\n")
    failed = block.get("isError") or outer.get("success") is False or as_int(as_dict(inner).get("exitCode"))
    return ToolResult(as_text(block.get("toolCallId")), output, bool(failed))


def _output(result: object) -> str:
    """Each call has its own shape of result. One with no plain text in it is shown as JSON."""
    if result is None or isinstance(result, str):
        return result or ""
    fields = as_dict(result)
    texts = [fields.get(key) for key in ("content", "text", "stdout", "stderr")]
    texts += [block.get("text") for block in dicts(fields.get("data") or fields.get("content"))]
    if any(isinstance(text, str) for text in texts):
        return "\n".join(filter(None, map(as_text, texts)))
    return json.dumps(result, ensure_ascii=False)


def _image(address: str, reading: Reading, folder: Path | None) -> Image:
    if inline := from_url(address):
        return inline
    name = address.removeprefix(ASSET)
    path = folder / "assets" / name if folder and FILE_NAME.fullmatch(name) else None
    kind = name.rpartition(".")[2].lower()
    return stored_image(path, "image/jpeg" if kind == "jpg" else f"image/{kind}", reading)
