"""From any history to one that a writer only has to serialise. Comments name the refusal that each step avoids."""

import json
import re
from collections.abc import Iterable, Iterator
from datetime import datetime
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


class Limits(NamedTuple):
    """What a target takes: its model's window in tokens, and its own calls."""

    window: int
    dialect: Dialect = Dialect()


class Origin(NamedTuple):
    """Where the history was made, when it began, and the command that prints all of it."""

    workspace: str
    started_at: datetime
    show_command: str


def prepare(messages: Iterable[Message], limits: Limits, origin: Origin, ledger: Ledger) -> list[Message]:
    """Repair and fit `messages`. In the result:

    - the first message is the user's, and every message has a time that is later than the one before;
    - a user message is text and images, or only the results of the calls just before it, in their order;
    - an assistant message is text, then calls, and never follows another;
    - ids and names are safe, ids unique, images valid, and no text is blank.
    """
    fitted = fit(repair(ledger.count(messages), ledger), limits.window, ledger)
    finisher = _Finisher(limits.dialect, origin.workspace, ledger)
    body = [message for step in fitted.steps for message in finisher.finish(step)]
    return list(_timed([*_opening(fitted, body, origin), *body], origin.started_at))


def _opening(fitted: Fitted, body: list[Message], origin: Origin) -> list[Message]:
    """One note at most, however often the conversation has been copied, and the summary."""
    parts: list[Part] = []
    if not fitted.is_whole:
        rest = f"Some earlier turns or long output are left out. To read them, run: {origin.show_command}"
        parts.append(marks.mark("note", f"{CARRIED_OVER} {rest}"))
    elif fitted.note:
        parts.append(Text(well_formed(fitted.note)))
    if fitted.summary:
        parts.append(marks.mark("summary", well_formed(fitted.summary)))
    if not parts and body and body[0].role == "assistant":  # a history must open with the user
        parts.append(marks.mark("note", CARRIED_OVER))
    return [Message("user", parts)] if parts else []


def _timed(messages: list[Message], start: datetime) -> Iterator[Message]:
    """Some tools order messages by their times."""
    last = None
    for message in messages:
        at = message.at or last or start
        if last and (at - last) < datetime.resolution * 1000:
            at = last + datetime.resolution * 1000
        yield replace(message, at=(last := at))


class _Finisher:
    def __init__(self, dialect: Dialect, workspace: str, ledger: Ledger) -> None:
        self.dialect, self.workspace, self.ledger = dialect, workspace, ledger
        self.ids: set[str] = set()

    def finish(self, step: Step) -> list[Message]:
        first = step[0]
        parts = [each for part in first.parts if not isinstance(part, ToolCall) for each in self._content(part)]
        if len(step) == 1:
            return [replace(first, parts=parts)]
        calls = [part for part in first.parts if isinstance(part, ToolCall)]
        answers = [self._result(part) for part in step[1].parts if isinstance(part, ToolResult)]
        results: list[Part] = []
        for call, answer in zip(calls, answers, strict=True):
            natives = translate(replace(call, input=_clean(call.input)), self.dialect, self.workspace)
            for number, native in enumerate(natives):
                call_id = self._unique(native.id)
                parts.append(replace(native, id=call_id))
                result = ToolResult("", "[See the first call of this patch.]", answer.is_error) if number else answer
                results.append(replace(result, call_id=call_id))
        return [replace(first, parts=parts), replace(step[1], parts=results)]

    def _unique(self, call_id: str) -> str:
        # Counted rather than cut short, which would make ids collide.
        number = len(self.ids)
        while call_id in self.ids or not SAFE_ID.fullmatch(call_id):
            call_id = f"call_segue_{(number := number + 1)}"
        self.ids.add(call_id)
        return call_id

    def _content(self, part: Part) -> list[Part]:
        if isinstance(part, Image):
            return [self._image(part) or Text(marks.NO_IMAGE)]
        if isinstance(part, ToolResult):  # a result with no call is refused, so it becomes text
            images = [each for image in part.images for each in self._content(image)]
            return [marks.mark("result", well_formed(part.output)), *images]
        if isinstance(part, Context):
            return [marks.mark("result", well_formed(part.text))]
        return [Text(well_formed(part.text))] if isinstance(part, Text) else []

    def _result(self, result: ToolResult) -> ToolResult:
        images = tuple(filter(None, map(self._image, result.images)))
        output = well_formed(result.output)
        if len(images) < len(result.images):
            output = f"{output}\n{marks.NO_IMAGE}".lstrip()
        is_error = result.is_error and not images  # Anthropic wants an error to have text, and only text
        return ToolResult("", output if output.strip() else "[No output.]" if is_error else "", is_error, images)

    def _image(self, image: Image) -> Image | None:
        valid = valid_image(image)
        if not valid:
            self.ledger.drop(image, "it is not a valid image")
            return None
        if valid[1]:
            self.ledger.shorten(image, "redrawn in a size and format that providers accept")
        return valid[0]


def _clean(given: dict[str, Any]) -> dict[str, Any]:
    """Without what JSON cannot carry: unpaired surrogates, NaN and infinity."""
    if all(isinstance(each, str) and each.isascii() for pair in given.items() for each in pair):
        return given
    clean: dict[str, Any] = json.loads(
        well_formed(json.dumps(given, ensure_ascii=False)), parse_constant=lambda _: None
    )
    return clean
