"""A conversation's steps as JSON Lines. They have no ids, but keep the text that the database clears."""

import base64
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from segue.conversation.model import Image, ToolCall
from segue.core import jsonl
from segue.core.coerce import as_dict, as_int, as_text, dicts
from segue.core.times import parse_time
from segue.tools.antigravity.steps import Header, Kind, Step, step_call
from segue.tools.antigravity.store import SHORT, transcripts
from segue.tools.antigravity.urls import from_file_url

RESULTS = "GENERIC RUN_COMMAND VIEW_FILE CODE_ACTION GREP_SEARCH LIST_DIRECTORY SEARCH_WEB READ_URL_CONTENT".split()
NOTICES = "CONVERSATION_HISTORY EPHEMERAL_MESSAGE SYSTEM_MESSAGE CHECKPOINT".split()  # a checkpoint is no compaction
KINDS: dict[str, Kind] = {
    "USER_INPUT": "prompt",
    "PLANNER_RESPONSE": "reply",
    "ERROR_MESSAGE": "error",
    **dict.fromkeys(RESULTS, "result"),
    **dict.fromkeys(NOTICES, "notice"),
}
MODEL = re.compile(r"`Model Selection` from .{0,100}? to (.{1,100}?)\.(?:\s|$)")
FAILED = re.compile(r"(?:\w+ At: .*\n)*\s*The command (?:failed|exited) with (?:exit )?code:? -?[1-9]")
MAX_IMAGE = 32 << 20

Record = dict[str, Any]


class Transcript:
    def __init__(self, path: str) -> None:
        self.path = path

    @classmethod
    def best(cls, folder: Path, conversation_id: str) -> "Transcript | None":
        """The full one, unless it covers fewer steps, as it does in a conversation that is older than it."""
        return max((cls(path) for path, _ in transcripts(folder, conversation_id)), key=cls._span, default=None)

    def header(self) -> Header:
        return Header()

    def first(self) -> Iterator[Step]:
        return map(self._step, jsonl.head(self.path, jsonl.OBJECTS))

    def last(self) -> Iterator[Step]:
        return map(self._step, jsonl.tail(self.path, jsonl.OBJECTS))

    def steps(self, skipped: Counter[str]) -> Iterator[Step]:
        """Results pair with calls by order, so each turn is put in order, and a step written again counts once."""
        turn: dict[tuple[int, int], Step] = {}
        highest = 0
        for line, (_, record) in enumerate(jsonl.records(self.path, jsonl.OBJECTS, skipped), 1):
            index, step = _index(record), self._step(record, line)
            if step.kind == "prompt" and turn.get((index, 0)) != step:
                yield from (turn[place] for place in sorted(turn))
                turn = {}
            highest = max(highest, index)
            turn[(index, 0) if index or step.kind == "prompt" else (highest, line)] = step
        yield from (turn[place] for place in sorted(turn))

    def step(self, index: int) -> Step | None:
        if (offset := self._offsets.get(index)) is None:
            return None
        with open(self.path, "rb") as file:
            file.seek(offset)
            found = jsonl.decode_line(file.readline(), jsonl.OBJECTS)
        return next((self._step(record, index) for record in found if _index(record) == index), None)

    @cached_property
    def _offsets(self) -> dict[int, int]:
        return {_index(record): offset for offset, record in jsonl.records(self.path, jsonl.OBJECTS, Counter())}

    def _span(self) -> int:
        first, last = (next(end(self.path, jsonl.OBJECTS), None) for end in (jsonl.head, jsonl.tail))
        return max(_index(last) - _index(first), 0) if first and last else -1

    def _step(self, record: Record, number: int = 0) -> Step:
        """`number` tells this step's calls from all others."""
        name, source = as_text(record.get("type")), as_text(record.get("source"))
        kind = KINDS.get(name) or ("result" if source == "MODEL" else "notice")
        if source in ("SYSTEM", "USER_IMPLICIT") or (source == "USER_EXPLICIT" and kind == "result"):
            kind = "error" if kind == "error" else "notice"
        text, context = as_text(record.get("content")), ""
        if kind == "prompt":
            text, context = _request(text)
        if (error := as_text(record.get("error"))) not in text:
            text = f"{text}\n{error}".lstrip()
        cached = as_int(record.get("cache_read_tokens"))
        return Step(
            kind,
            parse_time(record.get("created_at")),
            text,
            context,
            thinking=as_text(record.get("thinking")),
            calls=tuple(self._calls(record, number)) if kind in ("reply", "result") else (),
            images=tuple(self._images(record)),
            model=chosen[1] if (chosen := MODEL.search(context)) else None,
            tokens=(as_int(record.get("input_tokens")) + cached, as_int(record.get("output_tokens")), cached),
            is_error=record.get("status") in ("ERROR", "CANCELED") or (kind == "result" and bool(FAILED.match(text))),
            unknown="" if name in KINDS else name or "no type",
        )

    def _calls(self, record: Record, number: int) -> Iterator[ToolCall]:
        for place, call in enumerate(dicts(record.get("tool_calls"))):
            arguments = call.get("args")
            if self.path.endswith(SHORT) and as_dict(arguments):
                arguments = {key: _decoded(value) for key, value in as_dict(arguments).items()}
            yield step_call(f"call_{number}_{place}", call.get("name"), arguments)

    def _images(self, record: Record) -> Iterator[Image]:
        """Only from the conversation's own folder: a record must not be able to name any file on the machine."""
        for media in dicts(record.get("media")):
            media_type, place = as_text(media.get("mime_type")), as_text(media.get("uri"))
            with suppress(OSError, ValueError, RuntimeError):
                path = Path(from_file_url(place) or place).resolve()
                is_own = path.is_relative_to(Path(self.path).parents[2].resolve())
                if media_type.startswith("image/") and is_own and path.is_file() and path.stat().st_size <= MAX_IMAGE:
                    yield Image(media_type, base64.b64encode(path.read_bytes()).decode())


def _index(record: Record) -> int:
    return as_int(record.get("step_index"))


def _request(content: str) -> tuple[str, str]:
    """What the person typed, and the blocks that were put around it."""
    before, opened, rest = content.partition("<USER_REQUEST>")
    if not opened:
        return content, ""
    typed, closed, after = rest.rpartition("</USER_REQUEST>")
    return (typed.strip(), (before + after).strip()) if closed else (rest.strip(), before.strip())


def _decoded(value: object) -> object:
    """The short transcript encodes each argument once more, and may then cut it."""
    if not isinstance(value, str):
        return value
    decoded = jsonl.loads(value)
    return (jsonl.loads(f'{value}"') or value) if decoded is None and value != "null" else decoded
