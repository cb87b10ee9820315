"""Turn any history into one that a writer only has to serialise. Comments name the refusal that each step avoids."""

import json
import re
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from msgspec.structs import replace

from segue.conversation import marks
from segue.conversation.dialect import Dialect, translate
from segue.conversation.fidelity import Ledger
from segue.conversation.fit import Fitted, fit
from segue.conversation.images import valid_image
from segue.conversation.model import Context, Image, Message, Part, Text, ToolCall, ToolResult
from segue.conversation.repair import Step, repair
from segue.core.coerce import well_formed

SAFE_ID = re.compile(r"[A-Za-z0-9_-]{1,40}")
CARRIED_OVER = "This conversation was carried over from another coding agent."
SEE_FIRST_CALL = "[See the first call of this patch.]"
NO_OUTPUT = "[No output.]"
MIN_TIME_STEP = timedelta(milliseconds=1)


class Limits(NamedTuple):
    """What a target tool accepts: its model's window in tokens, and its own calls."""

    window: int
    dialect: Dialect = Dialect()


class Origin(NamedTuple):
    """Where the history was made, when it began, and the command that prints all of it."""

    workspace: str
    started_at: datetime
    show_command: str


def prepare(messages: Iterable[Message], limits: Limits, origin: Origin, ledger: Ledger) -> list[Message]:
    """Repair `messages`, fit them into the target's window, and translate their calls.

    In the result:

    - the first message is the user's, and every message has a time that is later than the one before;
    - a user message is text and images, or only the results of the calls just before it, in their order;
    - an assistant message is text, then calls, and never follows another;
    - ids and names are safe, ids unique, images valid, and no text is blank.
    """
    steps = repair(ledger.count(messages), ledger)
    fitted = fit(steps, limits.window, ledger)

    finisher = _Finisher(limits.dialect, origin.workspace, ledger)
    body: list[Message] = []
    for step in fitted.steps:
        body += finisher.finish(step)

    opening = _opening(fitted, body, origin)
    return list(_with_rising_times(opening + body, origin.started_at))


def _opening(fitted: Fitted, body: list[Message], origin: Origin) -> list[Message]:
    """Build the message that opens a copy, if it needs one, from a note and the summary.

    There is at most one note, however often the conversation has been copied.
    """
    parts: list[Part] = []
    if not fitted.is_whole:
        advice = f"Some earlier turns or long output are left out. To read them, run: {origin.show_command}"
        parts.append(marks.mark("note", f"{CARRIED_OVER} {advice}"))
    elif fitted.note:
        parts.append(Text(well_formed(fitted.note)))
    if fitted.summary:
        parts.append(marks.mark("summary", well_formed(fitted.summary)))
    if not parts and body and body[0].role == "assistant":  # a history must open with the user
        parts.append(marks.mark("note", CARRIED_OVER))
    return [Message(role="user", parts=parts)] if parts else []


def _with_rising_times(messages: list[Message], start: datetime) -> Iterator[Message]:
    """Give each message a later time than the previous message, because some tools sort messages by time."""
    previous = None
    for message in messages:
        time = message.at or previous or start
        if previous and time - previous < MIN_TIME_STEP:
            time = previous + MIN_TIME_STEP
        yield replace(message, at=time)
        previous = time


class _Finisher:
    """Makes the parts of each step acceptable to the target: native calls, unique ids, valid images and text."""

    def __init__(self, dialect: Dialect, workspace: str, ledger: Ledger) -> None:
        self._dialect = dialect
        self._workspace = workspace
        self._ledger = ledger
        self._used_ids: set[str] = set()

    def finish(self, step: Step) -> list[Message]:
        """Return the step's messages, ready to write."""
        message = step[0]
        parts: list[Part] = []
        calls = []
        for part in message.parts:
            if isinstance(part, ToolCall):
                calls.append(part)
            else:
                parts += self._content(part)
        if len(step) == 1:
            return [replace(message, parts=parts)]

        answer = step[1]
        results = [self._valid_result(part) for part in answer.parts if isinstance(part, ToolResult)]
        answer_parts: list[Part] = []
        for call, result in zip(calls, results, strict=True):
            for native_call, native_result in self._translated(call, result):
                parts.append(native_call)
                answer_parts.append(native_result)
        return [replace(message, parts=parts), replace(answer, parts=answer_parts)]

    def _translated(self, call: ToolCall, result: ToolResult) -> Iterator[tuple[ToolCall, ToolResult]]:
        """Yield the native calls for one call, each with a result. Only the first gets the real output."""
        call = replace(call, input=_json_safe(call.input))
        for native_call in translate(call, self._dialect, self._workspace):
            call_id = self._unique_id(native_call.id)
            yield replace(native_call, id=call_id), replace(result, call_id=call_id)
            result = ToolResult(call_id="", output=SEE_FIRST_CALL, is_error=result.is_error)

    def _unique_id(self, call_id: str) -> str:
        """Keep an id that is safe and unused, and replace any other. Cutting ids short would make them collide."""
        number = len(self._used_ids)
        while call_id in self._used_ids or not SAFE_ID.fullmatch(call_id):
            number += 1
            call_id = f"call_segue_{number}"
        self._used_ids.add(call_id)
        return call_id

    def _content(self, part: Part) -> list[Part]:
        """Turn a part into the text and images that stand for it."""
        if isinstance(part, Text):
            return [Text(well_formed(part.text))]
        if isinstance(part, Image):
            return [self._valid_image(part) or Text(marks.NO_IMAGE)]
        if isinstance(part, Context):
            return [marks.mark("result", well_formed(part.text))]
        if isinstance(part, ToolResult):  # a result with no call is refused, so it becomes text
            parts: list[Part] = [marks.mark("result", well_formed(part.output))]
            for image in part.images:
                parts += self._content(image)
            return parts
        return []

    def _valid_result(self, result: ToolResult) -> ToolResult:
        """Return a result with valid text and images. Its `call_id` is set later."""
        checked = [self._valid_image(image) for image in result.images]
        images = tuple(image for image in checked if image)
        output = well_formed(result.output)
        if len(images) < len(result.images):
            output = f"{output}\n{marks.NO_IMAGE}".lstrip()

        # Anthropic requires an error to have text, and only text.
        is_error = result.is_error and not images
        if not output.strip():
            output = NO_OUTPUT if is_error else ""
        return ToolResult(call_id="", output=output, is_error=is_error, images=images)

    def _valid_image(self, image: Image) -> Image | None:
        checked = valid_image(image)
        if not checked:
            self._ledger.drop(image, "it is not a valid image")
            return None
        valid, was_redrawn = checked
        if was_redrawn:
            self._ledger.shorten(image, "redrawn in a size and format that providers accept")
        return valid


def _json_safe(arguments: dict[str, Any]) -> dict[str, Any]:
    """Replace what JSON cannot carry: unpaired surrogates, NaN and infinity."""
    if all(_is_ascii_text(key) and _is_ascii_text(value) for key, value in arguments.items()):
        return arguments
    text = well_formed(json.dumps(arguments, ensure_ascii=False))
    safe: dict[str, Any] = json.loads(text, parse_constant=lambda _constant: None)
    return safe


def _is_ascii_text(value: object) -> bool:
    return isinstance(value, str) and value.isascii()
