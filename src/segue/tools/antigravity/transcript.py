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
MAX_IMAGE = 32 * 1024 * 1024  # bytes

Record = dict[str, Any]


class Transcript:
    """One transcript file. It is read through the same methods as a `Database`."""

    def __init__(self, path: str) -> None:
        self.path = path

    @classmethod
    def best(cls, folder: Path, conversation_id: str) -> "Transcript | None":
        """Return the transcript that covers the most steps, or None if there is none.

        That is the full transcript, unless the conversation began before Antigravity wrote full transcripts.
        """
        candidates = [cls(file.path) for file in transcripts(folder, conversation_id)]
        return max(candidates, key=cls._span, default=None)

    def header(self) -> Header:
        """Return an empty header, because a transcript holds only steps."""
        return Header()

    def first(self) -> Iterator[Step]:
        """Yield the steps from the start, for a glance."""
        return map(self._step, jsonl.head(self.path, jsonl.OBJECTS))

    def last(self) -> Iterator[Step]:
        """Yield the steps from the end, for a glance."""
        return map(self._step, jsonl.tail(self.path, jsonl.OBJECTS))

    def steps(self, skipped: Counter[str]) -> Iterator[Step]:
        """Yield every step, oldest first.

        Results pair with calls by their order, so each turn is sorted, and a step that was written twice counts once.
        """
        turn: dict[tuple[int, int], Step] = {}
        highest_index = 0
        records = jsonl.records(self.path, jsonl.OBJECTS, skipped)
        for line, (_offset, record) in enumerate(records, start=1):
            index = _index(record)
            step = self._step(record, line)
            starts_a_turn = step.kind == "prompt" and turn.get((index, 0)) != step
            if starts_a_turn:
                yield from _in_order(turn)
                turn = {}
            highest_index = max(highest_index, index)
            if index or step.kind == "prompt":
                turn[index, 0] = step
            else:  # a step without an index goes after those read so far
                turn[highest_index, line] = step
        yield from _in_order(turn)

    def step(self, index: int) -> Step | None:
        """Return the step with this index, as it was last written, or None."""
        offset = self._offsets.get(index)
        if offset is None:
            return None
        with open(self.path, "rb") as file:
            file.seek(offset)
            records = jsonl.decode_line(file.readline(), jsonl.OBJECTS)
        for record in records:
            if _index(record) == index:
                return self._step(record, index)
        return None

    @cached_property
    def _offsets(self) -> dict[int, int]:
        """Return where each step's line starts in the file, by the step's index."""
        records = jsonl.records(self.path, jsonl.OBJECTS, Counter())
        return {_index(record): offset for offset, record in records}

    def _span(self) -> int:
        """Return how many steps lie between the first record and the last, or -1 if no record can be read."""
        first = next(jsonl.head(self.path, jsonl.OBJECTS), None)
        last = next(jsonl.tail(self.path, jsonl.OBJECTS), None)
        if not first or not last:
            return -1
        return max(_index(last) - _index(first), 0)

    def _step(self, record: Record, number: int = 0) -> Step:
        """Decode a record. `number` makes the ids of this step's calls unique."""
        type_name = as_text(record.get("type"))
        kind = _kind(type_name, source=as_text(record.get("source")))
        text = as_text(record.get("content"))
        context = ""
        if kind == "prompt":
            text, context = _split_prompt(text)
        error = as_text(record.get("error"))
        if error not in text:
            text = f"{text}\n{error}".lstrip()

        model_choice = MODEL.search(context)
        cached_tokens = as_int(record.get("cache_read_tokens"))
        input_tokens = as_int(record.get("input_tokens")) + cached_tokens
        command_failed = kind == "result" and FAILED.match(text) is not None
        unknown_type = type_name or "no type"
        return Step(
            kind=kind,
            at=parse_time(record.get("created_at")),
            text=text,
            context=context,
            thinking=as_text(record.get("thinking")),
            calls=tuple(self._calls(record, number)) if kind in ("reply", "result") else (),
            images=tuple(self._images(record)),
            model=model_choice[1] if model_choice else None,
            tokens=(input_tokens, as_int(record.get("output_tokens")), cached_tokens),
            is_error=record.get("status") in ("ERROR", "CANCELED") or command_failed,
            unknown="" if type_name in KINDS else unknown_type,
        )

    def _calls(self, record: Record, number: int) -> Iterator[ToolCall]:
        for position, call in enumerate(dicts(record.get("tool_calls"))):
            arguments = call.get("args")
            if self.path.endswith(SHORT) and as_dict(arguments):
                arguments = {key: _decoded(value) for key, value in as_dict(arguments).items()}
            yield step_call(f"call_{number}_{position}", call.get("name"), arguments)

    def _images(self, record: Record) -> Iterator[Image]:
        """Yield the images that a record names.

        Only the conversation's own folder is read, so that a record cannot pull in any other file on the machine.
        """
        for media in dicts(record.get("media")):
            media_type = as_text(media.get("mime_type"))
            if not media_type.startswith("image/"):
                continue
            location = as_text(media.get("uri"))
            with suppress(OSError, ValueError, RuntimeError):
                path = Path(from_file_url(location) or location).resolve()
                conversation_folder = Path(self.path).parents[2].resolve()
                if path.is_relative_to(conversation_folder) and path.is_file() and path.stat().st_size <= MAX_IMAGE:
                    yield Image(media_type, base64.b64encode(path.read_bytes()).decode())


def _index(record: Record) -> int:
    return as_int(record.get("step_index"))


def _in_order(turn: dict[tuple[int, int], Step]) -> list[Step]:
    return [turn[position] for position in sorted(turn)]


def _kind(type_name: str, source: str) -> Kind:
    """Return a record's kind of step, by its type and by who caused it."""
    kind = KINDS.get(type_name)
    if not kind:
        kind = "result" if source == "MODEL" else "notice"
    is_automatic = source in ("SYSTEM", "USER_IMPLICIT")
    is_users_action = source == "USER_EXPLICIT" and kind == "result"  # it answers no call of the model's
    if kind != "error" and (is_automatic or is_users_action):
        return "notice"
    return kind


def _split_prompt(content: str) -> tuple[str, str]:
    """Return what the person typed, and the blocks that Antigravity put around it."""
    before, opened, rest = content.partition("<USER_REQUEST>")
    if not opened:
        return content, ""
    typed, closed, after = rest.rpartition("</USER_REQUEST>")
    if not closed:
        return rest.strip(), before.strip()
    return typed.strip(), (before + after).strip()


def _decoded(value: object) -> object:
    """Decode an argument of the short transcript, which encodes each as JSON once more and may then cut it."""
    if not isinstance(value, str):
        return value
    decoded = jsonl.loads(value)
    if decoded is not None or value == "null":
        return decoded
    return jsonl.loads(f'{value}"') or value  # a string that was cut lacks its closing quote
