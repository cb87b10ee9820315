"""Read a conversation's database, which has one row for each step.

The rows hold Protocol Buffers with no published schema, so only their field numbers are known. The names that this
file gives to those numbers are Segue's own.
"""

import sqlite3
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from segue.conversation.model import Image, ToolCall
from segue.core.protobuf import Fields
from segue.core.times import parse_time
from segue.tools.antigravity.steps import Header, Step, step_call
from segue.tools.antigravity.transcript import Transcript

# The types of step.
EDIT = 5
GREP = 7
VIEW_FILE = 8
LISTING = 9
PROMPT = 14
REPLY = 15
ERROR = 17
COMMAND = 21
CHECKPOINT = 23
NOTICES = (CHECKPOINT, 90, 98, 101)

# For each type of result, the field numbers that lead from the payload to its text.
OUTPUT_PATHS = {
    132: (140, 2, 1),
    COMMAND: (28, 21, 1),
    VIEW_FILE: (14, 4),
    GREP: (13, 3),
    38: (47, 3),
    LISTING: (),  # read by `_listing`
    EDIT: (),  # an edit has no text
}

# The statuses of a step that has ended.
DONE = 3
CLEARED = 5
CANCELLED = 6
FAILED = 7

METADATA_FIELD = 5  # in a step's payload
CALL_FIELD = 4  # in a step's metadata: the tool call that the step answers
SOURCE_SYSTEM = 5  # the source of a prompt that Antigravity wrote itself

DAMAGED = "damaged step"
NOTHING = Fields(b"")


class Database:
    """A conversation's steps, with text from `transcript` where the database has cleared it.

    Creating one raises sqlite3.Error if the database has no steps table.
    """

    def __init__(self, connection: sqlite3.Connection, transcript: Transcript | None) -> None:
        self.connection = connection
        self.transcript = transcript
        self.is_empty = not connection.execute("SELECT 1 FROM steps").fetchone()

    def first(self) -> Iterator[Step]:
        """Yield the steps from the start, for a glance. The transcript is slow to read, so it fills only prompts."""
        for index, step in self._steps("ASC", Counter(), models={}):
            if step.kind == "prompt" and step.is_cleared:
                yield self._filled(index, step)
            else:
                yield step

    def last(self) -> Iterator[Step]:
        """Yield the steps from the end, for a glance."""
        for _, step in self._steps("DESC", Counter(), models={}):
            yield step

    def steps(self, skipped: Counter[str]) -> Iterator[Step]:
        """Yield every step in full, oldest first."""
        for index, step in self._steps("ASC", skipped, self._model_names()):
            yield self._filled(index, step)

    def header(self) -> Header:
        """Return what the database says about the conversation as a whole."""
        main = self._first_blob("SELECT data FROM trajectory_metadata_blob WHERE id = 'main'")
        query = f"SELECT step_payload FROM steps WHERE step_type = {CHECKPOINT} ORDER BY idx LIMIT 1"
        checkpoint_text = _text(self._first_blob(query), 30, 4)
        title, _, _ = checkpoint_text.strip().partition("\n")
        return Header(
            title=title,
            workspace_url=_text(main, 1, 1) or main.text(7),
            branch=_text(main, 1, 4),
            started_at=parse_time(_within(main, 2).integer(1)),
            parent=main.text(5),
        )

    def _filled(self, index: int, step: Step) -> Step:
        """Fill a step's empty fields from the transcript.

        Antigravity clears the output and the reasoning of older steps here, but leaves them in the transcript.
        """
        transcribed = self.transcript.step(index) if self.transcript else None
        if not transcribed or transcribed.kind != step.kind:
            return step
        return Step._make(value or fallback for value, fallback in zip(step, transcribed, strict=True))

    def _model_names(self) -> dict[int, str]:
        """Return the models' names by number. A step has only the number, and the request records have both."""
        names = {}
        for request in self._blobs("SELECT data FROM gen_metadata"):
            chat = _within(request, 1)
            name = chat.text(19) or chat.text(21)
            if name:
                number = chat.integer(3) or _within(chat, 4).integer(1)
                names[number] = name
        return names

    def _first_blob(self, query: str) -> Fields:
        return next(self._blobs(query), NOTHING)

    def _blobs(self, query: str) -> Iterator[Fields]:
        """Yield the records that a query selects. Errors are ignored, so use this only for optional data."""
        with suppress(sqlite3.Error):
            for (blob,) in self.connection.execute(query):
                with suppress(ValueError):
                    yield _fields(blob)

    def _steps(self, order: str, skipped: Counter[str], models: dict[int, str]) -> Iterator[tuple[int, Step]]:
        """Yield each readable step with its index. Damaged steps are counted in `skipped`."""
        rows = self.connection.execute(f"SELECT * FROM steps ORDER BY idx {order}")
        names = [column[0] for column in rows.description]
        for values in rows:
            row = dict(zip(names, values, strict=True))
            try:
                step = _step(row, models)
            except ValueError:
                skipped[DAMAGED] += 1
                continue
            if step:
                yield row["idx"], step


def _within(fields: Fields, *path: int) -> Fields:
    """Follow field numbers into nested messages. The result is empty if any of them is not a message."""
    try:
        for number in path:
            fields = fields.message(number)
    except ValueError:
        return NOTHING
    return fields


def _text(fields: Fields, *path: int) -> str:
    """Return the text at the end of a path of field numbers. An empty path gives empty text."""
    if not path:
        return ""
    *parents, last = path
    return _within(fields, *parents).text(last)


def _fields(blob: object) -> Fields:
    return Fields(blob) if isinstance(blob, bytes) else NOTHING


def _step(row: dict[str, Any], models: dict[int, str]) -> Step | None:
    """Decode a row of the steps table. Return None for a tool call that is still running."""
    payload = _fields(row["step_payload"])
    step_type = row["step_type"]
    status = row.get("status")
    metadata = payload.message(METADATA_FIELD) if METADATA_FIELD in payload else _fields(row.get("metadata"))
    step = Step(
        kind="notice",
        at=parse_time(metadata.message(1).integer(1)),
        is_error=status in (CANCELLED, FAILED),
        is_cleared=status == CLEARED,
    )
    if step_type == PROMPT:
        source = metadata.integer(3)
        return _prompt(step, body=payload.message(19), is_typed=source != SOURCE_SYSTEM)
    if step_type == REPLY:
        reply = _reply(step, body=payload.message(20), usage=metadata.message(9))
        model_number = metadata.integer(11)
        return reply._replace(model=models.get(model_number))
    if step_type == ERROR:
        error = _within(payload, 24, 3)
        return step._replace(kind="error", text=_error_text(error))
    if step_type in NOTICES:
        return step
    if step_type not in OUTPUT_PATHS and CALL_FIELD not in metadata:
        return step._replace(unknown=f"step type {step_type}")
    return _result(step, row, payload, metadata)


def _result(step: Step, row: dict[str, Any], payload: Fields, metadata: Fields) -> Step | None:
    """Complete a step that answers a tool call. Return None if the call is still running."""
    step_type = row["step_type"]
    output_path = OUTPUT_PATHS.get(step_type, ())
    output = _listing(payload.message(15)) if step_type == LISTING else _text(payload, *output_path)
    if not output and row.get("status") not in (DONE, CLEARED, CANCELLED, FAILED):
        return None
    error = _error_text(_fields(row.get("error_details")))
    is_error = step.is_error
    if step_type == COMMAND and not is_error:
        exit_code = payload.message(28).integer(6)
        is_error = exit_code != 0
    return step._replace(
        kind="result",
        text="\n".join(text for text in (output, error) if text),
        calls=(_call(metadata.message(CALL_FIELD)),) if CALL_FIELD in metadata else (),
        is_error=is_error,
    )


def _prompt(step: Step, body: Fields, is_typed: bool) -> Step:
    """Complete a prompt's step. A prompt that Antigravity wrote itself stays a notice."""
    pieces = (Fields(item).text(1) for item in body.repeated(3))
    text = body.text(2) or "".join(pieces) or body.text(1)
    if not is_typed:
        return step._replace(text=text)
    images = []
    for blob in body.repeated(5):
        image = Fields(blob)
        if 1 in image:  # field 1 holds the data
            media_type = image.text(2) or "image/png"
            images.append(Image(media_type, image.text(1)))
    return step._replace(kind="prompt", text=text, images=tuple(images))


def _reply(step: Step, body: Fields, usage: Fields) -> Step:
    """Complete a reply's step with its text, reasoning, tool calls and tokens."""
    cached_tokens = usage.integer(5)
    input_tokens = usage.integer(2) + usage.integer(4) + cached_tokens
    output_tokens = usage.integer(3)
    tokens = (input_tokens, output_tokens, cached_tokens)
    return step._replace(
        kind="reply",
        text=body.text(1) or body.text(8),
        thinking=body.text(3),
        calls=tuple(_call(Fields(call)) for call in body.repeated(7)),
        tokens=tokens if any(tokens) else None,
    )


def _call(call: Fields) -> ToolCall:
    return step_call(call_id=call.text(1), name=call.text(2), arguments=call.text(3))


def _listing(body: Fields) -> str:
    """Return the names in a folder's listing, one on each line."""
    names = []
    for entry in body.repeated(3):
        # An entry is a bare name, or a record whose field 1 is the name. That field's tag is the byte of a newline.
        is_record = entry.startswith(b"\n")
        names.append(Fields(entry).blob(1) if is_record else entry)
    return b"\n".join(names).decode(errors="replace")


def _error_text(error: Fields) -> str:
    """Return what the model was told about an error, or else what the person was told."""
    return error.text(9) or error.text(1) or error.text(2)
