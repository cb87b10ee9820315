"""Turn any history into one that a writer only has to serialise. Comments name the refusal that each step avoids."""

import json
import re
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from msgspec.structs import replace

from segue.conversation import marks
from segue.conversation.calls import patch_of
from segue.conversation.dialect import Dialect, todo_call, translate
from segue.conversation.fidelity import Ledger
from segue.conversation.fit import MAX_IMAGE_DATA, Fitted, fit
from segue.conversation.handover.collect import Collector
from segue.conversation.handover.compose import Note, compose
from segue.conversation.handover.state import Change
from segue.conversation.images import valid_image
from segue.conversation.model import Context, Image, Message, Part, Text, ToolCall, ToolResult
from segue.conversation.repair import Step, repair
from segue.conversation.shortening import BYTES_PER_TOKEN, part_size
from segue.conversation.todos import Todo, whole_list
from segue.core.coerce import well_formed

SHARE_OF_WINDOW = 0.6  # the rest is for the target's own prompt and the work to come
NOTE_SHARE = 0.5  # of a copy, at most
SAFE_ID = re.compile(r"[A-Za-z0-9_-]{1,40}")
SEE_FIRST_CALL = "[See the first call of this patch.]"
NO_OUTPUT = "[No output.]"
MIN_TIME_STEP = timedelta(milliseconds=1)


class Limits(NamedTuple):
    """What a target tool accepts: its model's window in tokens, its own calls, and images.

    `max_tokens` is the user's own limit on a copy. `max_image_data` is for all images together, in base64.
    """

    window: int
    dialect: Dialect = Dialect()
    max_tokens: int | None = None
    max_image_data: int = MAX_IMAGE_DATA
    refused_image_types: tuple[str, ...] = ()

    @property
    def budget(self) -> int:
        """The bytes that a copy may take."""
        tokens = int(self.window * SHARE_OF_WINDOW)
        if self.max_tokens is not None:
            tokens = min(tokens, self.max_tokens)
        return tokens * BYTES_PER_TOKEN


class Origin(NamedTuple):
    """Where the history was made, when it began, and the change of agent that the handover note explains."""

    workspace: str
    started_at: datetime
    change: Change


class Prepared(NamedTuple):
    """A copy's messages, the handover note that opens them, and whether the conversation stopped in plan mode."""

    messages: list[Message]
    note: Note
    plan_mode: bool


def prepare(messages: Iterable[Message], limits: Limits, origin: Origin, ledger: Ledger) -> Prepared:
    """Repair `messages`, fit them into the target's window, translate their calls, and add the handover note.

    A history with nothing to copy gives no messages. Otherwise:

    - the first message is the note, and every message has a time that is later than the one before;
    - a user message is Segue's marked text, or the person's text and images, or the results of the calls just before
      it, in their order;
    - an assistant message is text, then calls, and never follows another;
    - ids and names are safe, ids unique, images valid, and no text is blank.
    """
    collector = Collector(limits.budget)

    def note_for(fitted: Fitted) -> Note:
        kept_prompts = fitted.prompt_count
        handover = collector.beside(kept_prompts, fitted.results())
        is_whole = fitted.is_whole and not collector.was_cut_before
        return compose(handover, origin.change, int(limits.budget * NOTE_SHARE), kept_prompts, is_whole)

    def finisher_for(fitted: Fitted) -> _Finisher:
        todos = list(collector.handover.todos.values())
        return _Finisher(limits, origin.workspace, _last_todo_call(fitted), todos, ledger)

    def added_size(fitted: Fitted) -> int:
        note_size = sum(map(part_size, note_for(fitted).parts()))
        return note_size + finisher_for(fitted).growth(fitted)

    steps = repair(ledger.count(collector.watch(messages)), ledger)
    fitted = fit(steps, limits.budget, limits.max_image_data, added_size, ledger)
    note = note_for(fitted)
    plan_mode = collector.handover.plan_mode
    if not (fitted.steps or fitted.summary or collector.handover.said):
        return Prepared(messages=[], note=note, plan_mode=plan_mode)

    opening: list[Part] = [*note.parts()]
    if fitted.summary:
        opening.append(marks.mark("summary", well_formed(fitted.summary)))
    finished = [Message(role="user", parts=opening)]
    finisher = finisher_for(fitted)
    for step in fitted.steps:
        finished += finisher.finish(step)
    timed = list(_with_rising_times(finished, origin.started_at - MIN_TIME_STEP))
    return Prepared(messages=timed, note=note, plan_mode=plan_mode)


def _last_todo_call(fitted: Fitted) -> ToolCall | None:
    """Return the last call that changes the todo list."""
    for step in reversed(fitted.steps):
        for part in reversed(step[0].parts):
            if isinstance(part, ToolCall) and part.kind == "plan":
                return part
    return None


def _may_grow(call: ToolCall) -> bool:
    return call.kind == "plan" or (call.kind == "edit" and patch_of(call) is not None)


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

    def __init__(
        self, limits: Limits, workspace: str, last_todo_call: ToolCall | None, todos: list[Todo], ledger: Ledger
    ) -> None:
        self._limits = limits
        self._workspace = workspace
        self._last_todo_call = last_todo_call
        self._todos = todos
        self._ledger = ledger
        self._used_ids: set[str] = set()

    def growth(self, fitted: Fitted) -> int:
        """Return the bytes that translation will add. A patch's edits repeat its context, and a todo list grows."""
        growth = 0
        for step in fitted.steps:
            for part in step[0].parts:
                if isinstance(part, ToolCall) and _may_grow(part):
                    native_calls = self._native_calls(part)
                    added_results = len(SEE_FIRST_CALL) * (len(native_calls) - 1)
                    growth += sum(map(part_size, native_calls)) + added_results - part_size(part)
        return max(growth, 0)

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
        if message.role == "user":  # Segue's own text gets a message of its own, which a writer keeps off the screen
            own_parts = [part for part in parts if marks.is_marked(part)]
            persons_parts = [part for part in parts if not marks.is_marked(part)]
            return [replace(message, parts=group) for group in (own_parts, persons_parts) if group]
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
        for native_call in self._native_calls(call):
            call_id = self._unique_id(native_call.id)
            yield (
                replace(native_call, id=call_id, input=_json_safe(native_call.input)),
                replace(result, call_id=call_id),
            )
            result = ToolResult(call_id="", output=SEE_FIRST_CALL, is_error=result.is_error)

    def _native_calls(self, call: ToolCall) -> list[ToolCall]:
        """Translate a call. If the source changed its todo list an item at a time, the last change writes the list."""
        dialect = self._limits.dialect
        if call is self._last_todo_call and dialect.todos and self._todos and whole_list(call) is None:
            return [todo_call(call.id, self._todos, dialect.todos)]
        return translate(call, dialect, self._workspace)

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
        checked = valid_image(image, self._limits.refused_image_types)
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
